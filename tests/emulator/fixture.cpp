#include <doctest/doctest.h>

#include "core/operation.hpp"
#include "cuda/cuda.hpp"
#include "support/trial.hpp"

namespace tuned::testing {
namespace {

using internal::Device;
using internal::Plan;
using internal::Program;

Program link(Device& device, Plan plan) {
  std::vector<internal::KernelHandle> handles;
  handles.reserve(plan.kernels.size());
  for (const internal::KernelSource& source : plan.kernels) {
    handles.push_back(device.kernels()->load(source, device.kernels()->compile(source)));
  }
  return {device, std::move(plan), std::move(handles)};
}

TEST_CASE("emulator: the search's checking kernels pass a right product, and fail one that never ran") {
  const internal::cuda::GpuScope scope(0);
  Device& device = scope.device();
  const internal::Problem problem = problem_of(dense_case({DType::int32}, {70, 90, 110, 2}));
  const internal::Variant fallback = problem.operation->fallback(problem, device.info());
  const Program program = link(device, plan_of(fallback, problem, device.info(), 0).value());
  const auto fixture = problem.operation->make_fixture(problem, device, nullptr,
                                                       [&](Plan plan) { return link(device, std::move(plan)); });

  for (int trial = 0; trial < fixture->trials(); ++trial) {
    const void* arguments = fixture->begin_trial(trial);
    CHECK(fixture->judge_trial(trial).has_value());
    program.run({arguments}, nullptr);
    CHECK(fixture->judge_trial(trial).value_or("") == "");
  }
}

}  // namespace
}  // namespace tuned::testing
