#include "conformance/suite/target.hpp"
#include "cpu/cpu.hpp"

const tuned::testing::Target& tuned::testing::target() {
  static const Target cpu{.device = TUNED_CPU,
                          .info = internal::cpu::device().info(),
                          .effort = {.series = 80,
                                     .trials_in_series = 6,
                                     .scale = {300, 3000, 100'000, 4'000'000},
                                     .last_scale = {700, 3000, 300'000, 30'000'000}}};
  return cpu;
}
