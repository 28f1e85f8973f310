// Looks for faults in a scratch output.
#pragma once

#include "check/periodic.cuh"

namespace tuned::kernels {

template <class Config>
struct Compare : PeriodicGrid {
  using Arguments = Checking;

  static TUNED_INLINE void run(const Arguments& job) {
    job.run(Worker::of_grid(blockIdx.x, gridDim.x, threadIdx.x, blockDim.x));
  }
};

}  // namespace tuned::kernels
