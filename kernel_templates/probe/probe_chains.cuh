// Repeats one arithmetic step: in many chains for its throughput, or in one for its latency.
#pragma once

#include "probe/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// Config: the type T, kStep, kChains, and the kSteps of each chain in a round.
template <class Config>
struct ProbeChains {
  using Arguments = ProbeArguments;
  static constexpr int kThreads = kProbeThreads;
  static constexpr int kBlocksPerProcessor = 4;

  TUNED_INLINE static void run(const Arguments& arguments) {
    using T = typename Config::T;
    // Values that a whole warp shares would go to the uniform data path instead.
    Chains<ChainStep(Config::kStep), T, Config::kChains> chains(arguments.seed * (threadIdx.x + 1));
#pragma unroll 1
    for (int round = int(arguments.rounds); round != 0; --round) {
#pragma unroll
      for (int step = 0; step < Config::kSteps; ++step) chains.advance();
    }
    T sum = 0;
    chains.add_to(sum);
    reinterpret_cast<T*>(arguments.memory)[blockIdx.x * kThreads + threadIdx.x] = sum;
  }
};

}  // namespace tuned::kernels
