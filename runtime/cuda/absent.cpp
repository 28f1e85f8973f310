// The back end of a build without the CUDA toolkit: all memory is host memory.
#include "base/error.hpp"
#include "cuda/cuda.hpp"

namespace tuned::internal::cuda {
namespace {

[[noreturn]] void fail_without_toolkit(ErrorCode code) {
  fail(code,
       "this build of tuned has no GPU support: install the CUDA toolkit (12 or later), set CUDA_HOME if it is not in "
       "/usr/local/cuda, and build again");
}

}  // namespace

int gpu_count() { fail_without_toolkit(ErrorCode::no_device); }
DeviceInfo describe_gpu(int /*ordinal*/) { fail_without_toolkit(ErrorCode::no_device); }
Location locate(const void* /*pointer*/) { return {}; }
int current_ordinal(Stream /*stream*/) { return 0; }
bool is_capturing(Stream /*stream*/) { return false; }
void wait_for(Stream /*stream*/) {}
void trim_pools() {}

GpuScope::GpuScope(int /*ordinal*/, Stream /*stream*/) { fail_without_toolkit(ErrorCode::no_device); }
GpuScope::~GpuScope() = default;

std::string compile(const KernelSource& /*source*/, const std::string& /*architecture*/) {
  fail_without_toolkit(ErrorCode::compile_error);
}
std::string compiler_version() { fail_without_toolkit(ErrorCode::compile_error); }

}  // namespace tuned::internal::cuda
