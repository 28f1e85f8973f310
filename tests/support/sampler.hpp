// Chooses what to run. Compiling costs far more than running, so trials come in series that share their kernels.
#pragma once

#include <string>
#include <vector>

#include "support/generator.hpp"
#include "support/trial.hpp"

namespace tuned::testing {

struct Effort {
  int series = 0;  ///< for each strategy
  int trials_in_series = 0;
  Scale scale{};
  Scale last_scale{};     ///< of the last trial of a series
  int spare_kernels = 0;  ///< that a series may add to those of its first trial
  /// Whether every value of every axis is run, and every strategy on each known case.
  bool thorough = true;
};

/// For a real GPU, whose machine has many cores to compile on.
inline constexpr Effort kGpuEffort{.series = 12,
                                   .trials_in_series = 14,
                                   .scale = {600, 20'000, 400'000, 40'000'000},
                                   .last_scale = {3000, 300'000, 6'000'000, 3'000'000'000},
                                   .spare_kernels = 1};

struct Sample {
  std::vector<Trial> trials;  ///< the first of every series come first, to compile side by side
  std::string unreached;      ///< the settings, as "axis=value", that no trial has
};

/// Trials of one strategy. Knows nothing of it but its interface. None if it declines everything on this device.
Sample sample_strategy(const internal::Strategy& strategy, const internal::DeviceInfo& device, const Effort& effort,
                       uint64_t seed);

/// A few series that together launch every kernel template which some strategy uses on this device, and turn on
/// every axis that is a switch.
std::vector<Trial> sample_templates(const internal::DeviceInfo& device, const Effort& effort, uint64_t seed);

/// The kernels of a trial with a complete variant.
std::vector<internal::KernelSource> kernels_of(const Trial& trial, const internal::DeviceInfo& device);

}  // namespace tuned::testing
