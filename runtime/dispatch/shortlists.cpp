#include "dispatch/shortlists.hpp"

#include <algorithm>
#include <bit>

#include "core/operation.hpp"

namespace tuned::internal {
namespace {

constexpr int kMostOfAStrategy = 12;

bool has_many_variants(const Problem& problem, const DeviceInfo& device) {
  constexpr double kMany = 500;
  return std::ranges::any_of(problem.operation->strategies(), [&](const Strategy* strategy) {
    if (strategy->default_config() != nullptr) return false;
    double configs = 1;
    for (const Axis& axis : strategy->axes()) configs *= static_cast<double>(axis.values.size());
    return configs > kMany && !strategy->declines(problem, device);
  });
}

/// Nothing unless the corner is small: up to a product of 512 by 512 by 512.
std::optional<Problem> corner_of(Problem problem) {
  constexpr Work kMostWork{.bytes = 0x1p23, .operations = 0x1p28};
  const auto is_small = [&] {
    const Work work = problem.operation->work(problem);
    return work.bytes > 0 && work.bytes <= kMostWork.bytes && work.operations <= kMostWork.operations;
  };
  if (!is_small()) return std::nullopt;  // so rounding up cannot overflow
  for (int64_t& extent : problem.extents) {
    if (extent > 0) extent = static_cast<int64_t>(std::bit_ceil(static_cast<uint64_t>(extent)));
  }
  return is_small() ? std::optional(problem) : std::nullopt;
}

}  // namespace

std::vector<Estimate> Shortlists::rank(const Problem& problem, const Device& device) {
  const DeviceInfo& info = device.info();
  const auto corner = has_many_variants(problem, info) ? corner_of(problem) : std::nullopt;
  if (!corner) return rank_variants(problem, info);

  std::vector<Estimate> ranked;
  const Shortlist shortlist = of_corner(*corner, device);
  for (const Variant& variant : *shortlist) {
    if (refusal(variant, problem, info)) continue;
    ranked.push_back({variant, variant.strategy->estimate_us(problem, info, variant.config)});
  }
  if (ranked.empty()) return rank_variants(problem, info);
  std::ranges::stable_sort(ranked, {}, &Estimate::time_us);
  return ranked;
}

Shortlists::Shortlist Shortlists::of_corner(const Problem& corner, const Device& device) {
  const Key key{corner, device.id()};
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = by_corner_.find(key); known != by_corner_.end()) return known->second;
  }
  auto shortlist = std::make_shared<std::vector<Variant>>();
  std::map<const Strategy*, int> counts;
  for (Estimate& estimate : rank_variants(corner, device.info())) {
    if (++counts[estimate.variant.strategy] <= kMostOfAStrategy) shortlist->push_back(std::move(estimate.variant));
  }
  const std::scoped_lock lock(mutex_);
  if (by_corner_.size() >= kCapacity) by_corner_.clear();
  return by_corner_[key] = std::move(shortlist);
}

}  // namespace tuned::internal
