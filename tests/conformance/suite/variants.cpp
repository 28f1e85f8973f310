#include <doctest/doctest.h>

#include "conformance/suite/target.hpp"
#include "matmul/operation.hpp"
#include "support/runner.hpp"

namespace tuned::testing {

const Runtime& shared_runtime() {
  static const auto* const runtime = new Runtime({.database = ":memory:", .mode = Mode::lookup});
  return *runtime;
}

void check_trials(const std::vector<Trial>& trials, const Runtime& runtime) {
  REQUIRE(!trials.empty());
  const int failures = run_trials(runtime, target().device, trials);
  CHECK_MESSAGE(failures == 0, "of ", trials.size(), " trials");
}

TEST_CASE("variants: every strategy gives the reference's result on seeded cases") {
  Effort effort = target().effort;
  effort.series = test_series(effort.series);
  for (const internal::Strategy* strategy : internal::matmul::operation().strategies()) {
    SUBCASE(std::string(strategy->name()).c_str()) {
      const Sample sample = sample_strategy(*strategy, target().info, effort, test_seed());
      const bool may_decline_all = target().info.is_gpu() ? strategy->name() == "cpu" || target().info.capability < 80
                                                          : strategy->name() != "cpu";
      if (may_decline_all && sample.trials.empty()) continue;
      check_trials(sample.trials);
      // Older GPUs lack the hardware for some settings.
      if (effort.thorough && (!target().info.is_gpu() || target().info.architecture == "sm_90a")) {
        CHECK(sample.unreached == "");
      }
    }
  }
}

TEST_CASE("smoke: every kernel template of every strategy runs") {
  Effort effort = target().effort;
  effort.last_scale = effort.scale;
  effort.trials_in_series = 5;
  effort.spare_kernels = 0;
  check_trials(sample_templates(target().info, effort, test_seed()));
}

}  // namespace tuned::testing
