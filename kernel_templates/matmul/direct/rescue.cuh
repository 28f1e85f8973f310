// The native kernel behind steps that rely on a promise. It does nothing unless they have found that broken.
#pragma once

#include "matmul/direct/native.cuh"

namespace tuned::kernels {

template <class Config>
struct Rescue : Native<Config> {
  TUNED_INLINE static void run(const DirectArguments& arguments) {
    wait_for_previous_kernel();
    const Guard& guard = arguments.guard;
    if (!guard.is_up()) return;
    const bool is_own = guard.own.is_up();
    __syncthreads();
    if (threadIdx.x == 0) {
      if (blockIdx.x == 0 && arguments.alarm != nullptr) *arguments.alarm = 1;
      // The last block to have seen the flag lowers it, for the next call or replay that gets this workspace.
      if (is_own && count_in_memory(guard.own.word) - guard.own.mark == gridDim.x - 1) *guard.own.word = 0;
    }
    Native<Config>::run(arguments);
  }
};

}  // namespace tuned::kernels
