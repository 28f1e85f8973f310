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

}  // namespace tuned::internal::tuner
