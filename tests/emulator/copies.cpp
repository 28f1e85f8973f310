// Asynchronous copies into shared memory, and the barriers that count them.
#include <fmt/core.h>
#include <sanitizer/asan_interface.h>

#include <cstring>

#include "emulator/machine.hpp"

namespace tuned::emulator {
namespace {

constexpr unsigned kChunkBytes = 16;

/// It lives in shared memory, so that a stray write to it shows.
struct Barrier {
  static constexpr unsigned kMark = 0x5EED;

  unsigned mark : 15;
  unsigned parity : 1;
  unsigned arrivals : 16;
  unsigned missing_arrivals : 11;
  int missing_bytes : 21;
};
static_assert(sizeof(Barrier) == 8);

Barrier& place_of_barrier(const Block& block, unsigned address) {
  return *reinterpret_cast<Barrier*>(block.at(address, sizeof(Barrier), sizeof(Barrier)));
}

Barrier& barrier_at(const Block& block, unsigned address) {
  Barrier& barrier = place_of_barrier(block, address);
  if (barrier.mark != Barrier::kMark) trap(fmt::format("there is no barrier at offset {}", address - kSharedBase));
  return barrier;
}

void update(Barrier& barrier, unsigned arrivals, int bytes) {
  if (barrier.missing_arrivals < arrivals) trap("a barrier got more arrivals than its phase takes");
  barrier.missing_arrivals -= arrivals;
  barrier.missing_bytes += bytes;
  if (barrier.missing_arrivals == 0 && barrier.missing_bytes == 0) {
    barrier.missing_arrivals = barrier.arrivals;
    barrier.parity ^= 1;
  }
  note_event();
}

Block& block_of_rank(unsigned rank) {
  std::vector<Block>& blocks = this_cluster().blocks;
  if (rank >= blocks.size()) trap(fmt::format("a cluster of {} has no block {}", blocks.size(), rank));
  if (blocks[rank].meeting.expected == 0) trap(fmt::format("block {} of the cluster has ended", rank));
  return blocks[rank];
}

/// Checks both ends of a copy, and spoils its target.
std::uint8_t* begin_copy(const Block& block, unsigned to, const void* from, unsigned bytes, unsigned alignment) {
  if (bytes == 0 || (reinterpret_cast<std::uintptr_t>(from) | bytes) % alignment != 0) {
    trap(fmt::format("a copy of {} bytes from {} is not in whole, aligned chunks", bytes, from));
  }
  if (__asan_region_is_poisoned(const_cast<void*>(from), bytes) != nullptr) {
    trap(fmt::format("a copy of {} bytes from {} leaves its allocation", bytes, from));
  }
  return static_cast<std::uint8_t*>(std::memset(block.at(to, bytes, alignment), kRubbish, bytes));
}

}  // namespace

void copy_async(unsigned to, const void* from, unsigned bytes) {
  this_thread().copies.add({begin_copy(*this_thread().block, to, from, bytes, bytes), from, bytes});
}

void commit_copies() { this_thread().copies.commit(); }

void wait_for_copies(int pending) {
  this_thread().copies.drain(pending, [](const PendingCopy& copy) { std::memcpy(copy.to, copy.from, copy.bytes); });
}

void copy_bulk(unsigned to, const void* from, unsigned bytes, unsigned barrier, bool to_pair) {
  for (unsigned rank = 0; rank < (to_pair ? 2 : 1); ++rank) {
    Block& block = to_pair ? block_of_rank(rank) : *this_thread().block;
    barrier_at(block, barrier);
    this_cluster().bulk_copies.push_back(
        {&block, begin_copy(block, to, from, bytes, kChunkBytes), from, bytes, barrier});
  }
}

void arrive_after_copies(unsigned barrier) {
  Thread& thread = this_thread();
  thread.copies.commit();
  thread.copies.drain(0, [&](const PendingCopy& copy) {
    update(barrier_at(*thread.block, barrier), 0, static_cast<int>(copy.bytes));
    this_cluster().bulk_copies.push_back({thread.block, copy.to, copy.from, copy.bytes, barrier});
  });
  arrive(barrier, 0);
}

void deliver_copies() {
  std::deque<BulkCopy>& copies = this_cluster().bulk_copies;
  const BulkCopy first = copies.front();
  for (; !copies.empty() && copies.front().block == first.block && copies.front().barrier == first.barrier;
       copies.pop_front()) {
    const BulkCopy& copy = copies.front();
    std::memcpy(copy.to, copy.from, copy.bytes);
    update(barrier_at(*copy.block, copy.barrier), 0, -static_cast<int>(copy.bytes));
  }
}

void init_barrier(unsigned barrier, int arrivals) {
  const auto count = static_cast<unsigned>(arrivals);
  place_of_barrier(*this_thread().block, barrier) = {Barrier::kMark, 0, count, count, 0};
}

void wait_for_barrier(unsigned barrier, unsigned parity) {
  if (parity > 1) trap(fmt::format("{} is no parity", parity));
  const Barrier& state = barrier_at(*this_thread().block, barrier);
  while (state.parity == parity) wait("a barrier's phase");
  note_event();
}

void arrive(unsigned barrier, unsigned expected_bytes) {
  update(barrier_at(*this_thread().block, barrier), 1, static_cast<int>(expected_bytes));
}

void arrive_in_block(unsigned barrier, unsigned rank) { update(barrier_at(block_of_rank(rank), barrier), 1, 0); }

}  // namespace tuned::emulator
