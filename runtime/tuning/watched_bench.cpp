#include "tuning/watched_bench.hpp"

#include "store/records.hpp"

namespace tuned::internal {

double WatchedBench::first_trial(const Variant& variant) {
  const std::string name = to_string(variant);
  if (const auto broken = options_->broken.find(name); broken != options_->broken.end()) {
    throw search::Rejection(search::Rejection::Cause::wrong_result, std::string(kFaulted) + broken->second);
  }
  if (options_->on_candidate) options_->on_candidate(name);
  double time_us = 0;
  watch(variant, [&] { time_us = bench_->first_trial(variant); });
  return time_us;
}

void WatchedBench::other_trials(const Variant& variant) {
  watch(variant, [&] { bench_->other_trials(variant); });
}

double WatchedBench::time_us(const Variant& variant, int runs) {
  double time_us = 0;
  watch(variant, [&] { time_us = bench_->time_us(variant, runs); });
  return time_us;
}

void WatchedBench::watch(const Variant& variant, const std::function<void()>& work) const {
  const auto tell = [&](const Variant* running) {
    if (options_->on_running) options_->on_running(running);
  };
  tell(&variant);
  try {
    work();
  } catch (const search::Rejection&) {
    tell(nullptr);
    throw;
  }
  tell(nullptr);
}

}  // namespace tuned::internal
