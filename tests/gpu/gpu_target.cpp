#include "conformance/suite/target.hpp"
#include "cuda/cuda.hpp"
#include "support/runner.hpp"

namespace tuned::testing {
namespace {

Target first_gpu() {
  if (gpu_count() == 0) skip_all_tests(tuned_last_error());
  return {.device = 0, .info = internal::cuda::describe_gpu(0), .effort = kGpuEffort};
}

}  // namespace

const Target& target() {
  static const Target gpu = first_gpu();
  return gpu;
}

}  // namespace tuned::testing
