// All that the rest of the runtime sees of CUDA. A build without the toolkit has the same interface, and no GPUs.
#pragma once

#include <cstdint>
#include <string>

#include "core/device.hpp"

namespace tuned::internal::cuda {

/// Initialises CUDA. Throws no_device, saying what is missing, rather than return 0.
int gpu_count();
/// Describes a GPU without making a context on it. Throws no_device.
DeviceInfo describe_gpu(int ordinal);

struct Location {
  enum class Space : std::uint8_t {
    host,
    pinned,  ///< host memory that a GPU can reach too
    device,
    managed,
    unknown,  ///< the driver does not know it, and the CPU cannot read it: a graph's own allocation, or a wild pointer
  };
  Space space = Space::host;
  int ordinal = 0;  ///< of device memory
};

/// Where memory is. While nobody has initialised CUDA, all is host memory, and CUDA is left alone.
Location locate(const void* pointer);
/// The GPU of a stream, or else of the thread's current context, or else 0.
int current_ordinal(Stream stream);
/// Whether CUDA has started, and work on the stream goes into a graph.
bool is_capturing(Stream stream);

/// Waits for the stream's work, if CUDA has started and the stream can have any.
void wait_for(Stream stream);

/// Gives the idle workspace of every context that was used back to the driver.
void trim_pools();

/// Makes a context of a GPU current for as long as it lives: the stream's, or else the thread's own if that is on this
/// GPU, or else the primary one. Cheap enough for the hot path.
class GpuScope {
 public:
  /// Throws no_device if there is no such GPU, and invalid_argument if the stream belongs to another.
  explicit GpuScope(int ordinal, Stream stream = nullptr);
  GpuScope(const GpuScope&) = delete;
  GpuScope& operator=(const GpuScope&) = delete;
  ~GpuScope();  // NOLINT(performance-trivially-destructible): only in back ends without a driver

  /// It lives as long as the process.
  [[nodiscard]] Device& device() const { return *device_; }

 private:
  Device* device_ = nullptr;
  bool pushed_ = false;
};

/// Compiles with NVRTC for an architecture such as "sm_90a", and needs no GPU. Throws compile_error.
std::string compile(const KernelSource& source, const std::string& architecture);
/// Such as "13.0". Throws compile_error, saying how to get NVRTC.
std::string compiler_version();

}  // namespace tuned::internal::cuda
