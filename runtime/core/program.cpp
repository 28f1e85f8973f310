#include "core/program.hpp"

#include "base/error.hpp"

namespace tuned::internal {

Program::Program(Device& device, Plan plan, std::vector<KernelHandle> kernels)
    : device_(&device), plan_(std::move(plan)), kernels_(std::move(kernels)) {
  if (plan_.vendor_step && device.vendor() == nullptr) fail(ErrorCode::unsupported, "cuBLASLt is not installed");
}

int64_t Program::workspace_bytes(const void* arguments) const {
  if (!plan_.vendor_step) return plan_.workspace_bytes;
  Gemm gemm;
  return plan_.vendor_step({arguments}, gemm) ? device_->vendor()->workspace_bytes(gemm) : 0;
}

bool Program::run(const Bindings& bindings, Stream stream) const {
  if (plan_.vendor_step) {
    Gemm gemm;
    return plan_.vendor_step(bindings, gemm) && device_->vendor()->multiply(gemm, stream);
  }
  run_steps(plan_.steps, bindings, stream);
  return true;
}

void Program::pack(std::size_t slot, const Bindings& bindings, Stream stream) const {
  if (const auto& packing = plan_.packings.at(slot)) run_steps(packing->steps, bindings, stream);
}

void Program::run_steps(const std::vector<Step>& steps, const Bindings& bindings, Stream stream) const {
  for (const Step& step : steps) {
    if (const auto* kernel_step = std::get_if<KernelStep>(&step)) {
      Launch launch;
      kernel_step->bind(bindings, launch);
      if (launch.blocks > 0) device_->kernels()->launch(kernels_[kernel_step->kernel], launch, stream);
    } else {
      std::get<HostStep>(step)(bindings);
    }
  }
}

}  // namespace tuned::internal
