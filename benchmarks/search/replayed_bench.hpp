#pragma once

#include <map>
#include <set>
#include <string>

#include "tuning/device_bench.hpp"
#include "tuning/tuner.hpp"

namespace tuned::internal::benchmark {

/// By kernel key.
using CompileTimes = std::map<std::string, double>;
using KernelKeys = std::set<std::string>;

/// A device's bench as a process would find it that has compiled only some kernels. No kernel is really compiled twice:
/// a search is told that it is missing, and its clock is put forward by the time that it took.
class ReplayedBench final : public search::Bench {
 public:
  ReplayedBench(const Tuner& tuner, SideWork& work, const Problem& problem, CompileTimes& times, KernelKeys& compiled);

  double now_s() override { return real_.now_s() + skipped_s_; }
  int jobs() override { return real_.jobs(); }
  std::vector<std::string> missing_kernels(const Variant& variant) override;
  void build(std::span<const Variant> variants) override;
  double first_trial(const Variant& variant) override { return real_.first_trial(variant); }
  void other_trials(const Variant& variant) override { real_.other_trials(variant); }
  double time_us(const Variant& variant, int runs) override { return real_.time_us(variant, runs); }

 private:
  const std::vector<CachedKernel*>& kernels_of(const Variant& variant);
  /// Returns how long they take together, when each starts on the first thread that is free.
  double compile(const std::vector<CachedKernel*>& kernels);

  Device* device_;
  Problem problem_;
  int64_t limit_bytes_;
  DeviceBench real_;
  CompileTimes* times_;
  KernelKeys* compiled_;
  std::map<std::string, std::vector<CachedKernel*>> kernels_;
  double skipped_s_ = 0;
};

}  // namespace tuned::internal::benchmark
