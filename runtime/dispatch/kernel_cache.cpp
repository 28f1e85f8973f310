#include "dispatch/kernel_cache.hpp"

#include "dispatch/keys.hpp"

namespace tuned::internal {
namespace {

struct Commons {
  Mutex mutex;
  std::map<std::pair<std::string, bool>, KernelCache> kernel_caches;
  std::map<uint64_t, Mutex> search_mutexes;
};

Commons& commons() {
  static auto* const all = new Commons;
  return *all;
}

}  // namespace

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
  const std::scoped_lock lock(commons().mutex);
  return commons().kernel_caches[{group, takes_stored_code}];
}

Mutex& search_mutex_of(const Device& device) {
  const std::scoped_lock lock(commons().mutex);
  return commons().search_mutexes.try_emplace(device.id(), Mutex::AtFork::abandon).first->second;
}

}  // namespace tuned::internal
