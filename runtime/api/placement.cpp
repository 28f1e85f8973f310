#include "api/placement.hpp"

#include <string>

#include "base/error.hpp"
#include "cpu/cpu.hpp"

namespace tuned::internal {
namespace {

std::string place_text(int device) { return device == TUNED_CPU ? "in host memory" : fmt::format("on GPU {}", device); }

}  // namespace

Placement::Placement(Stream stream, const std::int32_t* stated_device)
    : stream_(stream), is_stated_(stated_device != nullptr) {
  if (is_stated_) device_ = *stated_device;
}

void Placement::add(std::string_view name, cuda::Location location) {
  using Space = cuda::Location::Space;
  if (location.space == Space::managed) return;
  if (location.space == Space::pinned || location.space == Space::unknown) {
    if (cuda::is_capturing(stream_)) return;
    if (location.space == Space::unknown) {
      fail(ErrorCode::invalid_argument,
           "{} is at an address that neither the CPU nor the driver knows; it may have been freed, or be a graph's own",
           name);
    }
    has_pinned_ = true;
  }
  const int device = location.space == Space::device ? location.ordinal : TUNED_CPU;
  if (!device_) {
    first_name_ = name;
    device_ = device;
  } else if (device != *device_) {
    fail(ErrorCode::invalid_argument, "{} is {}, but {} is {}; a call runs on one device", name, place_text(device),
         first_name_, place_text(*device_));
  }
}

int Placement::device() const {
  if (!device_) return cuda::current_ordinal(stream_);
  if (*device_ == TUNED_CPU && stream_matters() && cuda::is_capturing(stream_)) {
    fail(ErrorCode::invalid_argument,
         "the operands are in host memory, but the stream is being captured; a graph needs device or pinned memory");
  }
  return *device_;
}

void Placement::wait_for_stream() const {
  if (device_ == TUNED_CPU && stream_matters()) cuda::wait_for(stream_);
}

DeviceScope::DeviceScope(int device, Stream stream) {
  if (device < TUNED_CPU) {
    fail(ErrorCode::invalid_argument, "there is no device {}: GPUs count from 0, and the CPU is -1", device);
  }
  if (device != TUNED_CPU) gpu_.emplace(device, stream);
}

Device& DeviceScope::device(int threads) const {
  if (gpu_) return gpu_->device();
  return threads != 0 ? cpu::device(threads) : cpu::device();
}

}  // namespace tuned::internal
