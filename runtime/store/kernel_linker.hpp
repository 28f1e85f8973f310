#pragma once

#include <functional>
#include <map>
#include <set>
#include <span>
#include <string>
#include <vector>

#include "core/program.hpp"
#include "store/counters.hpp"
#include "store/kernel_cache.hpp"
#include "store/loose_compiles.hpp"
#include "store/store.hpp"

namespace tuned::internal {

/// Gets kernels for a cold call or a search: from the process's cache, else a database, else the compiler.
class KernelLinker {
 public:
  KernelLinker(Device& device, Store& store, Counters& counters, int threads);

  /// How many kernels compile at once.
  [[nodiscard]] int jobs() const { return jobs_; }

  [[nodiscard]] Device& device() const { return *device_; }

  /// The keys of the kernels that only the compiler can give.
  std::vector<std::string> missing(const Plan& plan);
  /// Whether none is missing. It does not wait for one that another thread is compiling.
  bool has_at_once(const Plan& plan);
  /// Compiles what is missing, in parallel. A kernel that fails is not tried again, and makes `link` throw.
  /// This thread does `meanwhile` instead of waiting idly, and may use the linker in it.
  void compile(std::span<const KernelSource> sources, const std::function<void()>& meanwhile = [] {});
  /// The same without waiting, and with no limit on the jobs. What has not ended when the linker does is left behind.
  void begin_compiling(const Plan& plan);
  bool is_compiling(const Plan& plan);
  /// Returns when one of those has ended, or after that long.
  void await_compile(double patience_s);
  /// Throws compile_error.
  Program link(Plan plan);

  /// The compiler's complaint for each of the library's own templates on which it has failed.
  [[nodiscard]] std::map<std::string, std::string> built_in_failures() const;

  /// These two take a plan of which nothing is missing.
  std::vector<cache::Cubin> cubins(const Plan& plan);
  /// Writes the cubins that no database holds, so that later processes need not compile them.
  void keep_cubins(const Plan& plan, Store::Faults faults = Store::Faults::reported);

 private:
  CachedKernel& find(const KernelSource& source);
  bool is_at_hand(CachedKernel& kernel);
  bool has_at_once(CachedKernel& kernel);
  void note(std::span<const Compiled> results);
  /// The caller holds the kernel's mutex.
  bool fetch_image(CachedKernel& kernel);
  KernelHandle load(CachedKernel& kernel);
  /// Nothing if the driver refused a stored image, which is then dropped.
  std::optional<KernelHandle> try_load(CachedKernel& kernel);

  Device* device_;
  Store* store_;
  Counters* counters_;
  KernelCache* cache_;
  int jobs_;
  std::set<const CachedKernel*> not_stored_;
  std::map<const CachedKernel*, std::string> failures_;
  LooseCompiles loose_;
};

}  // namespace tuned::internal
