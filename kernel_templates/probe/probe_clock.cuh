// Waits for a number of cycles, so that its duration tells the clock.
#pragma once

#include "probe/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// Config: the kCycles of a round.
template <class Config>
struct ProbeClock {
  using Arguments = ProbeArguments;
  static constexpr int kThreads = 1;
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    const i64 end = clock_cycles() + arguments.rounds * Config::kCycles;
    while (clock_cycles() < end) {
    }
  }
};

}  // namespace tuned::kernels
