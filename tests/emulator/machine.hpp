// The state of the emulated GPU, which runs one cluster at a time, and each of its threads as a fiber.
//
// The schedule is the least forgiving one. A warp runs for as long as it can before the next one starts. An
// asynchronous copy spoils its target at once, and delivers only when it must.
#pragma once

#include <array>
#include <cstdint>
#include <deque>
#include <memory>
#include <string>
#include <vector>

#include "core/plan.hpp"
#include "emulator/shim/machine_calls.hpp"

namespace tuned::emulator {

inline constexpr unsigned kWarpThreads = 32;
inline constexpr unsigned kWarpgroupThreads = 128;
inline constexpr int kRubbish = 0xA5;

/// A place where threads wait for each other.
struct Meeting {
  int expected = 0;
  int arrived = 0;
  unsigned round = 0;
};

/// What a thread has started and not yet waited for.
template <class Item>
class AsyncQueue {
 public:
  void add(const Item& item) { items_.emplace_back(groups_, item); }
  void commit() { ++groups_; }
  [[nodiscard]] bool empty() const { return items_.empty(); }

  /// Finishes the committed groups, all but the newest `pending`.
  template <class Finish>
  void drain(int pending, const Finish& finish) {
    auto next = items_.begin();
    for (; next != items_.end() && next->first < groups_ - pending; ++next) finish(next->second);
    items_.erase(items_.begin(), next);
  }

 private:
  std::vector<std::pair<int, Item>> items_;
  int groups_ = 0;
};

/// 32 values of k: a row of A, or a column of B.
using Line = std::array<std::uint8_t, 32>;

struct PendingWgmma {
  Wgmma instruction;
  std::array<Line, 2> rows;
  std::uint64_t checksum;  ///< of what it reads from shared memory
};

struct PendingCopy {
  std::uint8_t* to;
  const void* from;
  unsigned bytes;
};

/// The registers that each lane gives to an instruction of the whole warp.
using Lanes = std::array<std::array<unsigned, 6>, kWarpThreads>;

struct Warp {
  Meeting meeting;
  std::array<Lanes, 2> lanes;  ///< by the parity of the round, since one lane may be a round ahead of another
};

struct FreeShared {
  void operator()(std::uint8_t* memory) const;
};

struct Block {
  std::unique_ptr<std::uint8_t, FreeShared> shared;  ///< of the exact size, so that the sanitizer sees an overrun
  unsigned shared_bytes = 0;
  Meeting meeting;  ///< expects the threads that have not ended
  std::vector<Warp> warps;
  std::vector<Meeting> warpgroups;
  bool waited_for_previous = false;

  /// Stops the kernel unless the range lies in shared memory, at that alignment.
  [[nodiscard]] std::uint8_t* at(unsigned address, unsigned bytes, unsigned alignment) const;
};

struct Thread {
  Coordinates coordinates{};
  Block* block = nullptr;
  const char* waiting_for = nullptr;
  bool ended = false;
  bool began_wgmmas = false;
  AsyncQueue<PendingCopy> copies{};
  AsyncQueue<PendingWgmma> wgmmas{};
};

struct BulkCopy {
  Block* block;
  std::uint8_t* to;
  const void* from;
  unsigned bytes;
  unsigned barrier;
};

struct Cluster {
  std::vector<Block> blocks;
  Meeting meeting;
  std::deque<BulkCopy> bulk_copies;
};

/// The shared address of a block's first byte of dynamic shared memory, as on Hopper.
inline constexpr unsigned kSharedBase = 1024;

// ---- For instructions ----

Thread& this_thread();
Cluster& this_cluster();
/// Stops the kernel. The launch throws device_error with this text.
[[noreturn]] void trap(const std::string& fault);
/// Fails the launch when it is over.
void note_fault(const char* fault);
/// Lets other threads run. The caller then tests what it waits for, and calls this again if need be.
void wait(const char* what);
/// Says that a waiting thread may now be able to go on. A pass over all threads without this is a deadlock.
void note_event();
/// Lets every other warp run as far as it can.
void give_way();
void meet(Meeting& meeting, const char* what);
/// Completes the oldest of the copies that barriers count, and those right behind it that have the same barrier.
void deliver_copies();

// ---- For the device ----

using Entry = void (*)(const void* arguments);

/// Runs a kernel to its end, one launch at a time. Throws device_error for a fault or a deadlock.
void run_grid(Entry entry, const internal::Launch& launch);

}  // namespace tuned::emulator
