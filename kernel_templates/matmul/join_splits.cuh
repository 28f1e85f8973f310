// Adds up the partial sums of a product that was split along k, in a fixed order, and writes C.
#pragma once

#include "matmul/direct/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// Config: type C; kModular; kLanes, the threads that share an element. With several, each thread has a Sum of shared
/// memory.
template <class Config>
struct JoinSplits {
  using Arguments = JoinArguments;
  static constexpr int kThreads = kDirectThreads;
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    using Sum = SumFor<typename Config::C, Config::kModular>;
    constexpr int kElements = kThreads / Config::kLanes;
    wait_for_previous_kernel();
    const Shape& shape = arguments.shape;
    const Modulus& modulus = arguments.output.modulus;
    const u64 count = shape.batch * shape.m * shape.n;
    const u64 index = u64(blockIdx.x) * kElements + threadIdx.x % kElements;
    const int lane = int(threadIdx.x / kElements);

    Sum sum = 0;
    if (index < count) {
      const Sum* parts = static_cast<const Sum*>(arguments.partial_sums) + index;
#pragma unroll 4
      for (i64 split = lane; split < arguments.splits; split += Config::kLanes) {
        sum = add_sums<Config::kModular>(sum, parts[split * count], modulus);
      }
    }
    if constexpr (Config::kLanes > 1) {
      Sum* shared = reinterpret_cast<Sum*>(shared_memory()) + threadIdx.x;
      *shared = sum;
      __syncthreads();
      if (lane != 0) return;
      for (int other = 1; other < Config::kLanes; ++other) {
        sum = add_sums<Config::kModular>(sum, shared[other * kElements], modulus);
      }
    }
    if (index >= count || arguments.guard.is_up()) return;
    const u64 line = index / u64(shape.n);
    store<typename Config::C, Config::kModular>(arguments.output, line / u64(shape.m), line % u64(shape.m),
                                                index % u64(shape.n), sum);
  }
};

}  // namespace tuned::kernels
