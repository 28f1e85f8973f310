#include "dispatch/kernel_cache.hpp"

#include "dispatch/keys.hpp"

namespace tuned::internal {

CachedKernel& KernelCache::find(const KernelSource& source, const KernelLoader& loader) {
  const std::scoped_lock lock(mutex_);
  CachedKernel& kernel = kernels_[{source.entry, source.text}];
  if (kernel.key.empty()) {
    kernel.source = source;
    kernel.key = kernel_key(loader.target(), source);
  }
  return kernel;
}

DeviceCommons& commons_of(const Device& device) {
  struct Registry {
    std::mutex mutex;
    std::map<uint64_t, DeviceCommons> by_id;
  };
  static auto* const registry = new Registry;
  const std::scoped_lock lock(registry->mutex);
  return registry->by_id[device.id()];
}

}  // namespace tuned::internal
