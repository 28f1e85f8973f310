#include <doctest/doctest.h>

#include <algorithm>

#include "matmul/operation.hpp"
#include "support/generations.hpp"
#include "support/runner.hpp"
#include "support/sampler.hpp"

namespace tuned::testing {
namespace {

TEST_CASE("coverage: on Hopper, the GPU tests would run every value of every axis") {
  const auto& hopper = *std::ranges::find(gpu_generations(), "sm_90a", &internal::DeviceInfo::architecture);
  for (const internal::Strategy* strategy : internal::matmul::operation().strategies()) {
    const std::string name(strategy->name());
    CAPTURE(name);
    const Sample sample = sample_strategy(*strategy, hopper, kGpuEffort, test_seed());
    CHECK(sample.trials.empty() == (name == "cpu"));
    CHECK(sample.unreached == "");
  }
}

}  // namespace
}  // namespace tuned::testing
