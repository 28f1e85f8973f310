#include "conformance/suite/target.hpp"
#include "cuda/cuda.hpp"
#include "support/runner.hpp"

namespace tuned::testing {
namespace {

Target first_gpu() {
  if (gpu_count() == 0) skip_all_tests(tuned_last_error());
  return {.device = 0,
          .info = internal::cuda::describe_gpu(0),
          .effort = {.series = 16,
                     .trials_in_series = 12,
                     .scale = {600, 20'000, 400'000, 40'000'000},
                     .last_scale = {3000, 300'000, 6'000'000, 3'000'000'000},
                     .spare_kernels = 1}};
}

}  // namespace

const Target& target() {
  static const Target gpu = first_gpu();
  return gpu;
}

}  // namespace tuned::testing
