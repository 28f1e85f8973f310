#include "conformance/suite/target.hpp"
#include "cuda/cuda.hpp"

const tuned::testing::Target& tuned::testing::target() {
  static const Target emulator{.device = 0,
                               .info = internal::cuda::describe_gpu(0),
                               .effort = {.series = 3,
                                          .trials_in_series = 6,
                                          .scale = {140, 600, 20'000, 400'000},
                                          .last_scale = {530, 1500, 80'000, 4'000'000},
                                          .thorough = false},
                               .longest_bound_k = 20'000};
  return emulator;
}
