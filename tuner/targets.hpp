#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "core/device_info.hpp"

namespace tuned::internal::tuner {

/// A device of this machine.
struct Target {
  std::optional<int> gpu;  ///< its ordinal; nothing for the CPU
  DeviceInfo info;

  /// As --device takes it.
  [[nodiscard]] std::string flag() const { return gpu ? std::to_string(*gpu) : "cpu"; }
};

/// What the values of --device name. Throws UsageError for a value that is none, and no_device for a missing GPU.
std::vector<Target> find_targets(std::span<const std::string> flags);

/// Devices of one model share their rows in a database, so only the first of them is timed.
std::vector<Target> one_of_each_model(const std::vector<Target>& targets);

}  // namespace tuned::internal::tuner
