#include "tuning/recheck.hpp"

#include "search/statistics.hpp"
#include "tuning/device_bench.hpp"
#include "tuning/timing_lock.hpp"
#include "tuning/tuner.hpp"

namespace tuned::internal {

Recheck recheck(const Settings& settings, Device& device, const Problem& problem, const Variant& variant) {
  constexpr std::size_t kSamples = 7;
  Tuner tuner(settings, steady_seconds, {});
  SideWork work = tuner.begin_side_work(device);
  const TimingLock lock(device, settings, TimingLock::Waiter::calibration);
  DeviceBench bench({problem, tuner.workspace_limit_bytes(device), false, tuner.clock()}, work);
  bench.build({&variant, 1});
  try {
    const int runs = search::runs_per_sample(bench.first_trial(variant));
    if (tuner.store().distrusts_a_cubin()) return {.fault = "the driver refuses its stored code"};
    bench.other_trials(variant);
    std::vector<double> samples(kSamples);
    for (double& sample : samples) sample = bench.time_us(variant, runs);
    return {.time_us = search::median(samples)};
  } catch (const search::Rejection& rejection) {
    return {.fault = rejection.what()};
  }
}

}  // namespace tuned::internal
