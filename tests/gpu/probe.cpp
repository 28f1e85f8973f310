#include "probe/probe.hpp"

#include <doctest/doctest.h>

#include <cmath>

#include "conformance/suite/target.hpp"
#include "cuda/cuda.hpp"
#include "dispatch/dispatcher.hpp"

namespace tuned::internal::probing {
namespace {

// Other work only lowers these figures, so it cannot break their bounds.
TEST_CASE("probe: every loop runs, and none is cut short by the compiler") {
  const cuda::GpuScope scope(testing::target().device);
  Device& device = scope.device();
  Dispatcher dispatcher({.database = ":memory:"});
  const cache::Probe probe{{}, 0, measure(device, [&](Plan plan) { return dispatcher.link(device, std::move(plan)); })};

  for (const cache::Reading& reading : probe.readings) {
    INFO(reading.subject, " ", reading.metric, " ", reading.value);
    CHECK((std::isfinite(reading.value) && reading.value > 0));
    if (reading.metric == kBandwidth) CHECK(reading.value < 1.2 * device.info().memory_gb_per_s);
    if (reading.metric == kLatencyNs) CHECK(reading.value > 1 / device.info().clock_ghz);
  }
  CHECK(probe.find(kClock, kFrequency).value() < 2 * device.info().clock_ghz);
}

}  // namespace
}  // namespace tuned::internal::probing
