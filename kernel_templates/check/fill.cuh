// Fills a scratch operand from its table.
#pragma once

#include "check/periodic.cuh"

namespace tuned::kernels {

template <class Config>
struct Fill : PeriodicGrid {
  using Arguments = Filling;

  static TUNED_INLINE void run(const Arguments& job) {
    job.run(Worker::of_grid(blockIdx.x, gridDim.x, threadIdx.x, blockDim.x));
  }
};

}  // namespace tuned::kernels
