#pragma once

#include <map>
#include <mutex>
#include <string>

#include "base/mutex.hpp"
#include "core/device.hpp"

namespace tuned::internal {

/// One kernel on its way from source to the devices.
struct CachedKernel {
  KernelSource source;
  std::string key;

  std::mutex mutex;   ///< guards the rest, and is held while this kernel compiles
  std::string image;  ///< kept after loading, so that any runtime can store it
  bool from_database = false;
  std::map<uint64_t, KernelHandle> handles;  ///< by device
};

/// The kernels of the devices that share their machine code. None is ever unloaded, since graphs may refer to it.
/// Thread-safe.
class KernelCache {
 public:
  /// A new kernel has its source and key only. The reference stays valid.
  CachedKernel& find(const KernelSource& source, const KernelLoader& loader);

 private:
  Mutex mutex_;
  std::map<std::pair<std::string, std::string>, CachedKernel> kernels_;
};

/// All runtimes of the process share it, but those that run no code from a database have one of their own. It is leaked
/// at exit, when other threads may still be calling.
KernelCache& kernel_cache_of(Device& device, bool takes_stored_code);

}  // namespace tuned::internal
