// Streams through whole arrays in accesses of 16 bytes. The grid covers them once for each round.
#pragma once

#include "probe/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// Config: a thread moves kVectors of each of the kReads first arrays, and of the last one if it kWrites.
template <class Config>
struct ProbeStream {
  using Arguments = ProbeArguments;
  static constexpr int kThreads = kProbeThreads;
  static constexpr int kBlocksPerProcessor = 4;

  TUNED_INLINE static void run(const Arguments& arguments) {
    using Words = Vector<u32, 4>;
    const u64 length = u64(arguments.bytes) / sizeof(Words);
    const u64 first = (u64(blockIdx.x) * Config::kVectors * kThreads + threadIdx.x) & (length - 1);
    Words* const own = reinterpret_cast<Words*>(arguments.memory) + first;

    Words held[Config::kVectors];
    u32 sum = 0;
#pragma unroll
    for (int vector = 0; vector < Config::kVectors; ++vector) {
      const Words x = Config::kReads > 0 ? own[vector * kThreads] : Words{};
      const Words y = Config::kReads > 1 ? own[length + vector * kThreads] : Words{};
#pragma unroll
      for (int word = 0; word < 4; ++word) sum += held[vector].at[word] = x.at[word] + y.at[word] + u32(first);
    }
    // The second condition is as good as never true, and keeps the loads.
    if (Config::kWrites || sum == u32(arguments.seed)) {
#pragma unroll
      for (int vector = 0; vector < Config::kVectors; ++vector) own[2 * length + vector * kThreads] = held[vector];
    }
  }
};

}  // namespace tuned::kernels
