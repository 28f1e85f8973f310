#pragma once

#include <optional>
#include <string_view>

#include "core/device.hpp"
#include "cuda/cuda.hpp"

namespace tuned::internal {

/// Finds the device of a call from its pointers, unless the caller has said which it is.
class Placement {
 public:
  explicit Placement(Stream stream, const std::int32_t* stated_device = nullptr);

  /// Throws invalid_argument, naming this memory and an earlier one, if no device can reach both.
  void add(std::string_view name, const void* memory) {
    if (!is_stated_) add(name, cuda::locate(memory));
  }
  void add(std::string_view name, cuda::Location location);

  /// A GPU's number, or TUNED_CPU. Memory that any GPU can use follows the rest, or else the stream or the current
  /// context. Throws invalid_argument for the CPU if the stream is being captured, since the graph would lack the work.
  [[nodiscard]] int device() const;

  /// Lets the CPU read what the stream is still writing.
  void wait_for_stream() const;

  [[nodiscard]] Stream stream() const { return stream_; }

 private:
  /// Pageable memory is never written by queued work on the default stream, which must not hold up a mere CPU program.
  [[nodiscard]] bool stream_matters() const { return stream_ != nullptr || has_pinned_; }

  Stream stream_;
  bool is_stated_;
  bool has_pinned_ = false;
  std::string_view first_name_;
  std::optional<int> device_;
};

/// The CPU, or a GPU with its context current for as long as the scope lives.
class DeviceScope {
 public:
  /// Takes a GPU's number, or TUNED_CPU. Throws no_device or invalid_argument.
  explicit DeviceScope(int device, Stream stream = nullptr);

  /// The CPU has so many threads, or all that are available.
  [[nodiscard]] Device& device(int threads = 0) const;

 private:
  std::optional<cuda::GpuScope> gpu_;
};

}  // namespace tuned::internal
