// Keeps a stream busy while the host queues the work that is to be timed.
#pragma once

#include "ptx/any.cuh"

namespace tuned::kernels {

template <class Config>
struct Delay {
  using Arguments = i64;
  static constexpr int kThreads = 1;
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& cycles) {
    const i64 start = clock_cycles();
    while (clock_cycles() - start < cycles) {
    }
  }
};

}  // namespace tuned::kernels
