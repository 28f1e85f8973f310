// Verifies a_bits or b_bits. Each thread reports the first offender that it meets, and the host takes the least.
#pragma once

#include "matmul/promise_scan.cuh"

namespace tuned::kernels {

template <class Config>
struct Promise {
  using Arguments = PromiseScan;
  static constexpr int kThreads = PromiseScan::kThreads;
  static constexpr int kBlocksPerProcessor = 1;

  static TUNED_INLINE void run(const Arguments& scan) {
    const i64 thread = i64(blockIdx.x) * kThreads + threadIdx.x;
    scan.findings[thread] = scan.first_broken(thread, i64(gridDim.x) * kThreads);
  }
};

}  // namespace tuned::kernels
