// The emulator must catch the faults that it exists for. Each kernel here is right but for one that is switched on.
#include <doctest/doctest.h>

#include <numeric>

#include "core/memory.hpp"
#include "cuda/cuda.hpp"

namespace tuned::emulator {
namespace {

using namespace internal;

constexpr int kThreads = 256;
constexpr int kDataBytes = kThreads * 16;

enum class Fault : int {
  none,
  no_sync,
  no_wait_for_copies,
  no_wait_for_barrier,
  bytes_never_come,
  copy_past_shared,
  copy_past_global,
  signed_overflow,
  early_release
};

/// Reverses 256 chunks through shared memory twice, by cp.async and by a bulk copy, and then runs one wgmma.
constexpr const char* kSource = R"(#include "ptx/sm90.cuh"
using namespace tuned::kernels;
struct Kernel {
  struct Arguments { Vector<u32, 4>* data; u32* sums; int fault; };
  static constexpr int kThreads = 256;
};
extern "C" void sample(const Kernel::Arguments arguments) {
  const auto [data, sums, fault] = arguments;
  const auto* chunks = reinterpret_cast<Vector<u32, 4>*>(shared_memory());
  const u32 t = threadIdx.x, first = shared_address(chunks), full = first + 4096, empty = full + 8;
  if (t == 0) init_barrier(full, 1), init_barrier(empty, 128);
  copy_async(first + 16 * t + (fault == 5 ? 32 : 0), data + t + (fault == 6 ? 1 : 0), true);
  commit_copies();
  if (fault != 2) wait_for_copies<0>();
  if (fault != 1) __syncthreads();
  sums[t] = chunks[255 - t].at[0] + (fault == 7 ? 0x7FFFFFFF + fault : 0);
  __syncthreads();

  if (t == 0) arrive_expecting(full, fault == 4 ? 8192 : 4096), copy_bulk(first, data, 4096, full);
  if (fault != 3) wait_for_barrier(full, 0);
  sums[t] += chunks[255 - t].at[0];
  __syncthreads();

  if (t >= 128) {
    u32 d[4] = {};
    begin_wgmmas();
    wgmma<u8, u8, sizeof(d) / sizeof(u32)>(d, tile_descriptor(first), tile_descriptor(first));
    commit_wgmmas();
    if (fault == 8) arrive(empty);
    wait_for_wgmmas<0>();
    if (fault != 8) arrive(empty);
  } else if (t == 0) {
    wait_for_barrier(empty, 0);
    *reinterpret_cast<u32*>(shared_memory()) = 7;
  }
})";

/// The launch's error, or else whether the result is right.
std::string outcome(Fault fault) {
  const cuda::GpuScope scope(0);
  Device& device = scope.device();
  const KernelSource source{"sample", kSource};
  KernelHandle kernel = device.kernels()->load(source, device.kernels()->compile(source));

  const Allocation data = allocate(device, kDataBytes);
  auto* words = reinterpret_cast<unsigned*>(data.get());
  std::iota(words, words + kDataBytes / 4, 0);
  std::array<unsigned, kThreads> sums{};
  struct Arguments {
    unsigned* data;
    unsigned* sums;
    Fault fault;
  };
  Launch launch{.blocks = 1, .threads = kThreads, .shared_bytes = kDataBytes + 16, .arguments = {}};
  launch.pass(Arguments{words, sums.data(), fault});
  try {
    device.kernels()->launch(kernel, launch, nullptr);
  } catch (const Error& error) {
    return error.what();
  }
  for (unsigned thread = 0; thread < kThreads; ++thread) {
    if (sums.at(thread) != 2 * 4 * (kThreads - 1 - thread)) return "a wrong result";
  }
  return "the right result";
}

TEST_CASE("emulator: it exposes races, deadlocks, overruns and undefined behaviour, and goes on afterwards") {
  const std::initializer_list<std::pair<Fault, const char*>> expected{
      {Fault::no_sync, "a wrong result"},
      {Fault::no_wait_for_copies, "a wrong result"},
      {Fault::no_wait_for_barrier, "a bulk copy on the way"},
      {Fault::bytes_never_come, "deadlock; 256 threads, from 0 to 255, in block 0 wait for a barrier's phase"},
      {Fault::copy_past_shared, "not within 4112 bytes of shared memory"},
      {Fault::copy_past_global, "leaves its allocation"},
      {Fault::signed_overflow, "undefined behaviour"},
      {Fault::early_release, "shared memory changed while a wgmma was reading it"},
      {Fault::none, "the right result"}};
  for (const auto& [fault, words] : expected) {
    const std::string found = outcome(fault);
    const std::string wanted = words;
    CHECK_MESSAGE(found.find(wanted) != std::string::npos, found, " in place of ", wanted);
  }
}

}  // namespace
}  // namespace tuned::emulator
