#pragma once

#include <memory>

#include "core/device.hpp"
#include "core/error.hpp"

namespace tuned::internal {

struct FreeMemory {
  Device* device = nullptr;
  void operator()(std::byte* memory) const noexcept { device->free(memory); }
};
using Allocation = std::unique_ptr<std::byte, FreeMemory>;

struct GiveBackMemory {
  Device* device = nullptr;
  Stream stream = nullptr;
  void operator()(std::byte* memory) const noexcept { device->give_back(memory, stream); }
};
/// Memory for the work that is queued on one stream while the loan lives.
using Loan = std::unique_ptr<std::byte, GiveBackMemory>;

/// These are empty if there is no room.
inline Allocation try_allocate(Device& device, int64_t bytes) { return {device.allocate(bytes), {&device}}; }
inline Loan try_borrow(Device& device, int64_t bytes, Stream stream) {
  return {device.borrow(bytes, stream), {&device, stream}};
}

inline Allocation allocate(Device& device, int64_t bytes) {
  Allocation memory = try_allocate(device, bytes);
  if (!memory) fail(ErrorCode::out_of_memory, "{} has no room for {} bytes", device.info().name, bytes);
  return memory;
}

}  // namespace tuned::internal
