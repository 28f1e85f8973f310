#pragma once

#include <map>
#include <mutex>
#include <optional>
#include <string>

#include "core/device.hpp"

namespace tuned::internal {

/// One kernel on its way from source to a device.
struct CachedKernel {
  KernelSource source;
  std::string key;

  std::mutex mutex;   ///< guards the rest, and is held while this kernel compiles
  std::string image;  ///< kept after loading, so that any runtime can store it
  bool from_database = false;
  std::optional<KernelHandle> handle;
};

/// The kernels of one device. None is ever unloaded, since graphs may refer to it. Thread-safe.
class KernelCache {
 public:
  /// A new kernel has its source and key only. The reference stays valid.
  CachedKernel& find(const KernelSource& source, const KernelLoader& loader);

 private:
  std::mutex mutex_;
  std::map<std::pair<std::string, std::string>, CachedKernel> kernels_;
};

/// What all runtimes of the process share for one device.
struct DeviceCommons {
  KernelCache kernels;
  KernelCache own_kernels;  ///< for runtimes that run no code from a database
  std::mutex searching;     ///< two searches at once would spoil each other's times
};

/// It is leaked at exit, when the driver may be gone and other threads may still be calling.
DeviceCommons& commons_of(const Device& device);

}  // namespace tuned::internal
