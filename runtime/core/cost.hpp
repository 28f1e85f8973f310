// What the cost models of all GPU strategies share. The constants are rough, and were fitted on an H100.
#pragma once

#include <algorithm>

#include "core/device_info.hpp"

namespace tuned::internal {

/// What a kernel costs however little it does.
inline constexpr double kKernelUs = 2.0;
/// The same for one that starts early, beside the one before it.
inline constexpr double kEarlyKernelUs = 1.6;
/// A round trip to memory.
inline constexpr double kLatencyCycles = 800;

inline double cycles_us(const DeviceInfo& device, double cycles) { return cycles / (device.clock_ghz * 1e3); }

inline double memory_us(const DeviceInfo& device, double bytes) {
  return bytes / (0.88 * device.memory_gb_per_s * 1e3);
}

/// Two costs that overlap, though never perfectly.
inline double overlapped(double first, double second) {
  return std::max(first, second) + 0.15 * std::min(first, second);
}

}  // namespace tuned::internal
