#include "replayed_bench.hpp"

#include <algorithm>

#include "base/parallel.hpp"

namespace tuned::internal::benchmark {

ReplayedBench::ReplayedBench(const Tuner& tuner, SideWork& work, const Problem& problem, CompileTimes& times,
                             KernelKeys& compiled)
    : device_(&work.device),
      problem_(problem),
      limit_bytes_(tuner.workspace_limit_bytes(work.device)),
      real_({problem, limit_bytes_, false, tuner.clock()}, work),
      times_(&times),
      compiled_(&compiled) {}

std::vector<std::string> ReplayedBench::missing_kernels(const Variant& variant) {
  std::vector<std::string> keys;
  for (const CachedKernel* kernel : kernels_of(variant)) {
    if (!compiled_->contains(kernel->key)) keys.push_back(kernel->key);
  }
  return keys;
}

void ReplayedBench::build(std::span<const Variant> variants) {
  std::vector<CachedKernel*> missing;
  for (const Variant& variant : variants) {
    for (CachedKernel* kernel : kernels_of(variant)) {
      if (compiled_->insert(kernel->key).second) missing.push_back(kernel);
    }
  }
  const double start_s = now_s();
  const double compiling_s = compile(missing);
  const double compiled_s = now_s();
  real_.build(variants);  // it makes the fixture, which a real search does while it compiles
  const double end_s = now_s();
  skipped_s_ += start_s + std::max(compiling_s, end_s - compiled_s) - end_s;
}

const std::vector<CachedKernel*>& ReplayedBench::kernels_of(const Variant& variant) {
  const auto [entry, is_new] = kernels_.try_emplace(to_string(variant));
  if (!is_new) return entry->second;
  if (const auto plan = variant.strategy->plan(problem_, device_->info(), variant.config, limit_bytes_)) {
    for (const KernelSource& source : plan->kernels) {
      entry->second.push_back(&kernel_cache_of(*device_, true).find(source, *device_->kernels()));
    }
  }
  return entry->second;
}

double ReplayedBench::compile(const std::vector<CachedKernel*>& kernels) {
  std::vector<CachedKernel*> fresh;
  for (CachedKernel* kernel : kernels) {
    if (times_->emplace(kernel->key, 0).second) fresh.push_back(kernel);
  }
  run_in_parallel(fresh.size(), [&](std::size_t job) {
    const double start_s = real_.now_s();
    try {
      fresh[job]->image = device_->kernels()->compile(fresh[job]->source);
    } catch (const Error&) {  // NOLINT(bugprone-empty-catch): the real bench fails too, and rejects the variant
    }
    times_->at(fresh[job]->key) = real_.now_s() - start_s;
  });

  std::vector<double> busy_s(static_cast<std::size_t>(jobs()));
  for (const CachedKernel* kernel : kernels) *std::ranges::min_element(busy_s) += times_->at(kernel->key);
  return std::ranges::max(busy_s);
}

}  // namespace tuned::internal::benchmark
