#include "core/memory.hpp"

namespace tuned::internal {

Loan try_borrow(Device& device, int64_t bytes, Stream stream, const tuned_allocator* allocator) {
  // A graph would go on using an allocator's memory after it was given back. What the device lends, a graph owns.
  if (allocator != nullptr && allocator->serves_graphs == 0 && device.is_capturing(stream)) {
    const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
    make_room(device, bytes, allocator);
    allocator = nullptr;
  }
  if (allocator == nullptr) return {device.borrow(bytes, stream), {&device, stream}};

  auto block_bytes = static_cast<std::size_t>(bytes) + kSlotAlignment - 1;
  void* const block = allocator->borrow(allocator->context, block_bytes, stream);
  void* aligned = block;
  if (block != nullptr) std::align(kSlotAlignment, static_cast<std::size_t>(bytes), aligned, block_bytes);
  return {static_cast<std::byte*>(aligned), {&device, stream, allocator, block}};
}

void make_room(Device& device, int64_t bytes, const tuned_allocator* allocator) {
  if (allocator != nullptr && allocator->make_room != nullptr && device.free_bytes() < bytes) {
    allocator->make_room(allocator->context);
  }
}

Allocation allocate(Device& device, int64_t bytes) {
  Allocation memory = try_allocate(device, bytes);
  if (!memory) fail(ErrorCode::out_of_memory, "{} has no room for {} bytes", device.info().name, bytes);
  return memory;
}

}  // namespace tuned::internal
