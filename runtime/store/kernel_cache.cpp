#include "store/kernel_cache.hpp"

#include "store/records.hpp"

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

KernelCache& kernel_cache_of(Device& device, bool takes_stored_code) {
  const KernelLoader* loader = device.kernels();
  const std::string group = loader != nullptr && loader->shares_code() ? loader->target() : std::to_string(device.id());
  static auto& guard = *new Mutex;
  static auto& by_group = *new std::map<std::pair<std::string, bool>, KernelCache>;
  const std::scoped_lock lock(guard);
  return by_group[{group, takes_stored_code}];
}

}  // namespace tuned::internal
