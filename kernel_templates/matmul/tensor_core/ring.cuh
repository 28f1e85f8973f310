// The barrier protocol between the threads that fill stages of shared memory and those that multiply them.
#pragma once

#include "matmul/tensor_core/arguments.cuh"
#include "ptx/sm90.cuh"

namespace tuned::kernels {

/// A stage is filled when every filling thread has arrived, and all their copies have. It is then ready, unless there
/// are cutting threads, which must work on it first. It is empty when every computing thread of the cluster has
/// released it. Each thread walks the ring with its own copy.
template <int kStages, int kStageBytes, int kCluster = 1, int kCuttingThreads = 0>
class Ring {
 public:
  /// Called by every thread of the cluster.
  TUNED_INLINE static void open(int filling_arrivals, int computing_threads) {
    if (threadIdx.x < kStages) {
      init_barrier(filled(threadIdx.x), filling_arrivals);
      if constexpr (kCuttingThreads > 0) init_barrier(ready(threadIdx.x), kCuttingThreads);
      init_barrier(empty(threadIdx.x), computing_threads * kCluster);
      publish_barriers();
    }
    if constexpr (kCluster > 1) {
      sync_cluster();
    } else {
      __syncthreads();
    }
  }

  /// A block must outlive the arrivals that its partner sends to it.
  TUNED_INLINE static void close() {
    if constexpr (kCluster > 1) sync_cluster();
  }

  /// Where the stage lies in shared memory.
  [[nodiscard]] TUNED_INLINE u32 offset() const { return stage_ * kStageBytes; }
  [[nodiscard]] TUNED_INLINE u32 address() const { return shared_address(shared_memory()) + offset(); }

  TUNED_INLINE void wait_until_empty() const { wait_for_barrier(empty(stage_), parity_ ^ 1); }
  TUNED_INLINE void wait_until_filled() const { wait_for_barrier(filled(stage_), parity_); }
  TUNED_INLINE void wait_until_ready() const { wait_for_barrier(ready(stage_), parity_); }

  /// Called by a thread that has started its share of the stage's copies. It arrives twice: for those, and for its
  /// stores.
  TUNED_INLINE void end_filling() const {
    arrive_after_copies(filled(stage_));
    arrive(filled(stage_));
  }
  /// In place of that, gives the barrier at which bulk copies count the stage's bytes.
  [[nodiscard]] TUNED_INLINE u32 expect_bulk_copies(u32 bytes) const {
    arrive_expecting(filled(stage_), bytes);
    return filled(stage_);
  }
  TUNED_INLINE void end_cutting() const { arrive(ready(stage_)); }

  /// Called by a whole warp that has finished reading the stage before this one. Its reads are collective, so one lane
  /// could speak for all; but racecheck cannot see that, even after sync_warp(), and 32 arrivals cost under 0.5%.
  TUNED_INLINE void release_previous() const {
    const u32 barrier = empty(stage_ == 0 ? kStages - 1 : stage_ - 1);
    arrive(barrier);
    if constexpr (kCluster > 1) arrive_in_block(barrier, blockIdx.x % 2 ^ 1);
  }

  TUNED_INLINE void advance() {
    if (++stage_ == kStages) {
      stage_ = 0;
      parity_ ^= 1;
    }
  }

 private:
  TUNED_INLINE static u32 filled(u32 stage) {
    return shared_address(shared_memory()) + kStages * kStageBytes + stage * kStageBarrierBytes;
  }
  TUNED_INLINE static u32 empty(u32 stage) { return filled(stage) + 8; }
  TUNED_INLINE static u32 ready(u32 stage) { return filled(stage) + (kCuttingThreads > 0 ? 16 : 0); }

  u32 stage_ = 0;
  u32 parity_ = 0;
};

}  // namespace tuned::kernels
