#pragma once

#include "search/bench.hpp"
#include "tuning/calibration.hpp"

namespace tuned::internal {

/// A bench that tells `on_running` of all that it runs, and rejects the broken variants unseen.
class WatchedBench final : public search::Bench {
 public:
  WatchedBench(search::Bench& bench, const CalibrateOptions& options) : bench_(&bench), options_(&options) {}

  double now_s() override { return bench_->now_s(); }
  int jobs() override { return bench_->jobs(); }
  std::vector<std::string> missing_kernels(const Variant& variant) override { return bench_->missing_kernels(variant); }
  void build(std::span<const Variant> variants) override { bench_->build(variants); }
  double first_trial(const Variant& variant) override;
  void other_trials(const Variant& variant) override;
  double time_us(const Variant& variant, int runs) override;

 private:
  void watch(const Variant& variant, const std::function<void()>& work) const;

  search::Bench* bench_;
  const CalibrateOptions* options_;
};

}  // namespace tuned::internal
