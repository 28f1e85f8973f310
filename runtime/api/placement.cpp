#include "api/placement.hpp"

#include <string>

#include "base/error.hpp"
#include "cpu/cpu.hpp"

namespace tuned::internal {
namespace {

std::string place_text(int device) { return device == TUNED_CPU ? "in host memory" : fmt::format("on GPU {}", device); }

}  // namespace

void Placement::add(std::string_view name, cuda::Location location) {
  using Space = cuda::Location::Space;
  if (location.space == Space::managed) return;
  const int device = location.space == Space::host ? TUNED_CPU : location.ordinal;
  if (!device_) {
    first_name_ = name;
    device_ = device;
  } else if (device != *device_) {
    fail(ErrorCode::invalid_argument, "{} is {}, but {} is {}; a call runs on one device", name, place_text(device),
         first_name_, place_text(*device_));
  }
}

int Placement::device(Stream stream) const { return device_ ? *device_ : cuda::current_ordinal(stream); }

DeviceScope::DeviceScope(int device, Stream stream) {
  if (device < TUNED_CPU) {
    fail(ErrorCode::invalid_argument, "there is no device {}: GPUs count from 0, and the CPU is -1", device);
  }
  if (device != TUNED_CPU) gpu_.emplace(device, stream);
}

Device& DeviceScope::device() const { return gpu_ ? gpu_->device() : cpu::device(); }

}  // namespace tuned::internal
