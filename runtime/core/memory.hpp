#pragma once

#include <tuned/tuned.h>

#include <memory>

#include "base/error.hpp"
#include "core/device.hpp"

namespace tuned::internal {

struct FreeMemory {
  Device* device = nullptr;
  void operator()(std::byte* memory) const noexcept { device->free(memory); }
};
using Allocation = std::unique_ptr<std::byte, FreeMemory>;

struct GiveBackMemory {
  Device* device = nullptr;
  Stream stream = nullptr;
  const tuned_allocator* allocator = nullptr;  ///< the lender, if it was not the device
  void* block = nullptr;                       ///< what the allocator lent, before it was aligned

  void operator()(std::byte* memory) const noexcept {
    if (allocator == nullptr) {
      device->give_back(memory, stream);
    } else if (allocator->give_back != nullptr) {
      allocator->give_back(allocator->context, block, stream);
    }
  }
};
/// Memory for the work that is queued on one stream while the loan lives.
using Loan = std::unique_ptr<std::byte, GiveBackMemory>;

/// These are empty if there is no room.
inline Allocation try_allocate(Device& device, int64_t bytes) { return {device.allocate(bytes), {&device}}; }
inline Loan try_borrow(Device& device, int64_t bytes, Stream stream, const tuned_allocator* allocator = nullptr) {
  // A graph would go on using an allocator's memory after it was given back. What the device lends, a graph owns.
  if (allocator == nullptr || device.is_capturing(stream)) return {device.borrow(bytes, stream), {&device, stream}};
  auto block_bytes = static_cast<std::size_t>(bytes) + kSlotAlignment - 1;
  void* const block = allocator->borrow(allocator->context, block_bytes, stream);
  void* aligned = block;
  if (block != nullptr) std::align(kSlotAlignment, static_cast<std::size_t>(bytes), aligned, block_bytes);
  return {static_cast<std::byte*>(aligned), {&device, stream, allocator, block}};
}

inline Allocation allocate(Device& device, int64_t bytes) {
  Allocation memory = try_allocate(device, bytes);
  if (!memory) fail(ErrorCode::out_of_memory, "{} has no room for {} bytes", device.info().name, bytes);
  return memory;
}

}  // namespace tuned::internal
