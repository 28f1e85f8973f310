#pragma once

#include <optional>
#include <string_view>

#include "core/device.hpp"
#include "cuda/cuda.hpp"

namespace tuned::internal {

/// Finds the device of a call from its pointers.
class Placement {
 public:
  /// Throws invalid_argument, naming this memory and an earlier one, if no device can reach both.
  void add(std::string_view name, cuda::Location location);
  /// A GPU's number, or TUNED_CPU. Managed memory follows the rest, or else the stream or the current context.
  [[nodiscard]] int device(Stream stream) const;

 private:
  std::string_view first_name_;
  std::optional<int> device_;
};

/// The CPU, or a GPU with its context current for as long as the scope lives.
class DeviceScope {
 public:
  /// Takes a GPU's number, or TUNED_CPU. Throws no_device or invalid_argument.
  explicit DeviceScope(int device, Stream stream = nullptr);

  [[nodiscard]] Device& device() const;

 private:
  std::optional<cuda::GpuScope> gpu_;
};

}  // namespace tuned::internal
