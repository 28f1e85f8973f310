#include "emulator/machine.hpp"

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "emulator/fiber.hpp"

namespace tuned::emulator {
namespace {

struct Machine {
  std::mutex mutex;
  std::vector<std::unique_ptr<Fiber>> fibers;  ///< kept from launch to launch; one for each of `threads`
  std::vector<Thread> threads;
  Cluster cluster;
  Entry entry = nullptr;
  const internal::Launch* launch = nullptr;

  Thread* running = nullptr;
  Fiber* fiber = nullptr;
  uint64_t events = 0;  ///< counts whatever may let a waiting thread go on
  uint64_t passes = 0;  ///< over all warps
  bool trapped = false;
  std::string fault;
};

Machine machine;

void release_if_complete(Meeting& meeting) {
  ++machine.events;
  if (meeting.arrived == 0 || meeting.arrived < meeting.expected) return;
  meeting.arrived = 0;
  ++meeting.round;
}

/// As on a GPU, the barriers of a block and of a cluster do not wait for a thread that has ended.
void end_thread(Thread& thread) {
  if (!thread.wgmmas.empty()) trap("it ended before its wgmmas did");
  for (Meeting* meeting : {&thread.block->meeting, &machine.cluster.meeting}) {
    --meeting->expected;
    release_if_complete(*meeting);
  }
  if (thread.block->meeting.expected == 0) {
    if (std::ranges::count(machine.cluster.bulk_copies, thread.block, &BulkCopy::block) != 0) {
      trap("its block ended with a bulk copy on the way");
    }
    if (machine.launch->starts_early && !thread.block->waited_for_previous) {
      trap("its block was launched early, and never waited for the previous kernel");
    }
  }
  thread.ended = true;
}

void serve_threads() {
  while (true) {
    machine.entry(machine.launch->arguments.data());
    end_thread(*machine.running);
    machine.fiber->suspend();
  }
}

Block make_block(const internal::Launch& launch) {
  void* shared = nullptr;
  if (posix_memalign(&shared, kSharedBase, launch.shared_bytes) != 0) throw std::bad_alloc();
  std::memset(shared, kRubbish, launch.shared_bytes);
  return {
      .shared = {static_cast<std::uint8_t*>(shared), {}},
      .shared_bytes = static_cast<unsigned>(launch.shared_bytes),
      .meeting = {launch.threads},
      .warps = std::vector<Warp>(internal::ceil_div(launch.threads, kWarpThreads), {{kWarpThreads}, {}}),
      .warpgroups = std::vector<Meeting>(internal::ceil_div(launch.threads, kWarpgroupThreads), {kWarpgroupThreads})};
}

void start_cluster(const internal::Launch& launch, unsigned first_block) {
  const auto threads = static_cast<unsigned>(launch.threads);
  machine.cluster = {{}, {launch.cluster * launch.threads}, {}};
  machine.cluster.blocks.reserve(launch.cluster);
  machine.threads.clear();
  for (unsigned block = first_block; block < first_block + launch.cluster; ++block) {
    Block& state = machine.cluster.blocks.emplace_back(make_block(launch));
    for (unsigned thread = 0; thread < threads; ++thread) {
      machine.threads.push_back({{{thread}, {block}, {threads}, {static_cast<unsigned>(launch.blocks)}}, &state});
    }
  }
  while (machine.fibers.size() < machine.threads.size())
    machine.fibers.push_back(std::make_unique<Fiber>(serve_threads));
}

/// Runs the threads [first, end) until none of them can go on.
void run_warp(std::size_t first, std::size_t end, bool backwards) {
  for (uint64_t seen = ~machine.events; seen != machine.events;) {
    seen = machine.events;
    for (std::size_t step = 0; step < end - first && !machine.trapped; ++step) {
      const std::size_t index = backwards ? end - 1 - step : first + step;
      if (machine.threads[index].ended) continue;
      machine.running = &machine.threads[index];
      machine.fiber = machine.fibers[index].get();
      machine.fiber->resume();
    }
  }
  machine.running = nullptr;
}

std::string describe_deadlock() {
  std::map<std::string, std::vector<unsigned>> waiting;
  for (const Thread& thread : machine.threads) {
    if (thread.ended) continue;
    const std::string what = fmt::format("in block {} wait for {}", thread.coordinates.block.x, thread.waiting_for);
    waiting[what].push_back(thread.coordinates.thread.x);
  }
  std::string text = "deadlock";
  for (const auto& [what, threads] : waiting) {
    text += fmt::format("; {} threads, from {} to {}, {}", threads.size(), threads.front(), threads.back(), what);
  }
  return text;
}

void run_cluster(bool backwards) {
  const std::size_t count = machine.threads.size();
  const std::size_t warps = (count + kWarpThreads - 1) / kWarpThreads;
  int idle_passes = 0;
  while (machine.cluster.meeting.expected != 0 && !machine.trapped) {
    const uint64_t seen = machine.events;
    for (std::size_t step = 0; step < warps; ++step) {
      const std::size_t first = (backwards ? warps - 1 - step : step) * kWarpThreads;
      run_warp(first, std::min<std::size_t>(first + kWarpThreads, count), backwards);
    }
    ++machine.passes;
    idle_passes = machine.events == seen ? idle_passes + 1 : 0;
    if (idle_passes < 2) continue;  // a thread that gives way sits out one pass
    if (machine.cluster.bulk_copies.empty()) trap(describe_deadlock());
    deliver_copies();
  }
}

}  // namespace

void FreeShared::operator()(std::uint8_t* memory) const { std::free(memory); }

std::uint8_t* Block::at(unsigned address, unsigned bytes, unsigned alignment) const {
  if (address < kSharedBase || uint64_t{address} - kSharedBase + bytes > shared_bytes || address % alignment != 0) {
    trap(fmt::format("{} bytes at offset {} are not aligned to {}, or not within {} bytes of shared memory", bytes,
                     int64_t{address} - kSharedBase, alignment, shared_bytes));
  }
  return shared.get() + (address - kSharedBase);
}

Thread& this_thread() { return *machine.running; }
Cluster& this_cluster() { return machine.cluster; }
const Coordinates& coordinates() { return machine.running->coordinates; }

void note_fault(const char* fault) {
  if (!machine.fault.empty()) return;
  if (machine.running != nullptr) {
    machine.fault = fmt::format("thread {} of block {}: ", coordinates().thread.x, coordinates().block.x);
  }
  machine.fault += fault;
}

void trap(const std::string& fault) {
  note_fault(fault.c_str());
  machine.trapped = true;
  if (machine.running == nullptr) throw Error(ErrorCode::device_error, machine.fault);
  while (true) machine.fiber->suspend();
}

void wait(const char* what) {
  machine.running->waiting_for = what;
  machine.fiber->suspend();
}

void note_event() { ++machine.events; }

void give_way() {
  note_event();
  for (const uint64_t until = machine.passes + 2; machine.passes < until;) wait("its turn");
  note_event();
}

void meet(Meeting& meeting, const char* what) {
  const unsigned round = meeting.round;
  ++meeting.arrived;
  release_if_complete(meeting);
  while (meeting.round == round) wait(what);
}

void sync_threads() { meet(this_thread().block->meeting, "__syncthreads()"); }
void sync_cluster() { meet(machine.cluster.meeting, "sync_cluster()"); }
void wait_for_previous_kernel() { this_thread().block->waited_for_previous = true; }
unsigned char* shared_memory() { return this_thread().block->shared.get(); }

unsigned shared_address(const void* pointer) {
  return kSharedBase + static_cast<unsigned>(static_cast<const std::uint8_t*>(pointer) - shared_memory());
}

void run_grid(Entry entry, const internal::Launch& launch) {
  const std::scoped_lock lock(machine.mutex);
  if (std::exchange(machine.trapped, false)) machine.fibers.clear();
  machine.fault.clear();
  machine.entry = entry;
  machine.launch = &launch;
  // The directions vary, but depend on the launch alone, so that a failure repeats.
  const int64_t clusters = launch.blocks / launch.cluster;
  for (int64_t step = 0; step < clusters; ++step) {
    const int64_t cluster = clusters % 2 == 0 ? step : clusters - 1 - step;
    start_cluster(launch, static_cast<unsigned>(cluster * launch.cluster));
    run_cluster((cluster + clusters) % 2 == 0);
    if (!machine.fault.empty()) throw Error(ErrorCode::device_error, machine.fault);
  }
}

}  // namespace tuned::emulator
