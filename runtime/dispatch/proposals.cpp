#include "dispatch/proposals.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <concepts>
#include <map>
#include <set>

#include "core/problem_text.hpp"
#include "store/records.hpp"

namespace tuned::internal {
namespace {

std::string provenance(const Stored& stored) {
  const std::string_view caveat = stored.record.complete ? "" : ", in an incomplete search";
  if (stored.origin == TUNED_ORIGIN_TUNED) return fmt::format("timed by this runtime{}", caveat);
  const std::string_view shipped = stored.origin == TUNED_ORIGIN_SHIPPED ? "the shipped database " : "";
  return fmt::format("timed earlier{}, and stored in {}{}", caveat, shipped, stored.path);
}

/// The extents x with 4 x <= 5 e and 4 e <= 5 x, for each extent e.
cache::ExtentRange range_around(const Extents& extents) {
  cache::ExtentRange range;
  for (std::size_t axis = 0; axis < extents.size(); ++axis) {
    const int64_t extent = extents[axis];
    range.least[axis] = extent - extent / 5;
    range.most[axis] = extent + std::min(extent / 4, cache::ExtentRange::kAny - extent);
  }
  return range;
}

/// Those of `own` come before those of other devices.
std::vector<const cache::Winner*> nearest_first(const std::vector<cache::Winner>& winners, const Extents& extents,
                                                const cache::DeviceKey& own) {
  std::multimap<std::pair<bool, double>, const cache::Winner*> ranked;
  for (const cache::Winner& winner : winners) {
    ranked.emplace(std::pair(winner.device != own, cache::distance(winner.extents, extents)), &winner);
  }
  std::vector<const cache::Winner*> nearest;
  nearest.reserve(ranked.size());
  for (const auto& [rank, winner] : ranked) nearest.push_back(winner);
  return nearest;
}

/// Whether the winner of `theirs` is expected to keep up with the best guess here, where its tiles may fill the device
/// less well. If the estimates put it behind there too, they underrate it by that much.
bool keeps_up(const Variant& winner, const Problem& theirs, const Problem& problem, const DeviceInfo& device,
              const std::vector<Estimate>& ranked) {
  constexpr double kMargin = 1.05;
  // A vendor's estimate is only a limit, which no winner could keep up with.
  if (ranked.empty() || ranked.front().variant.strategy->needs_vendor()) return true;
  const Variant& guess = ranked.front().variant;
  const auto lag = [&](const Problem& where) {
    return winner.strategy->estimate_us(where, device, winner.config) /
           guess.strategy->estimate_us(where, device, guess.config);
  };
  const bool both_serve_theirs = !refusal(winner, theirs, device) && !refusal(guess, theirs, device);
  const double known_lag = both_serve_theirs ? std::max(lag(theirs), 1.0) : 1;
  return lag(problem) <= kMargin * known_lag;
}

/// Each variant once, for the nearest winner that `counts`.
Proposals borrow(const std::vector<cache::Winner>& winners, const Problem& problem, const DeviceInfo& device,
                 const std::predicate<cache::Winner, Variant, Problem> auto& counts) {
  const cache::DeviceKey own = device_key(device);
  Proposals proposals;
  std::set<std::string_view> seen;
  for (const cache::Winner* winner : nearest_first(winners, problem.extents, own)) {
    const Problem theirs{problem.operation, problem.kind, winner->extents};
    auto variant = seen.contains(winner->variant) ? std::nullopt : stored_variant(winner->variant, problem, device);
    if (!variant || !counts(*winner, *variant, theirs)) continue;
    seen.insert(winner->variant);
    const std::string where = winner->device == own ? "" : " on " + winner->device.name;
    // What may not be guessed is lent as it passed its check, and only to the library that did.
    const bool is_trusted = variant->strategy->may_be_guessed(problem);
    if (theirs != problem && is_trusted) variant->config = variant->strategy->for_other_sizes(variant->config);
    proposals.push_back({std::move(*variant), TUNED_ORIGIN_NEIGHBOUR,
                         fmt::format("the winner of {}{}", to_string(theirs), where), std::nullopt,
                         is_trusted ? "" : winner->fingerprint});
  }
  return proposals;
}

}  // namespace

Proposals measured_variants(const Stored& stored, const Problem& problem, const DeviceInfo& device, std::size_t most,
                            const Variant* pattern) {
  Proposals proposals;
  for (const cache::Candidate& candidate : stored.record.candidates) {
    if (proposals.size() == most) break;
    auto variant = candidate.time_us ? stored_variant(candidate.variant, problem, device) : std::nullopt;
    if (!variant || (pattern != nullptr && !matches(*variant, *pattern))) continue;
    if (is_stale(candidate, problem, device)) continue;
    proposals.push_back(
        {std::move(*variant), stored.origin, provenance(stored), candidate.time_us, candidate.fingerprint});
  }
  return proposals;
}

Neighbours neighbours(Store& store, const Problem& problem, const DeviceInfo& device,
                      const std::vector<Estimate>& ranked) {
  const std::vector<cache::Winner> winners = store.winners(problem, device, range_around(problem.extents));
  const auto fresh_ones = [&](bool keeping_up) {
    return borrow(winners, problem, device, [&](const auto& winner, const Variant& variant, const Problem& theirs) {
      if (theirs == problem) return false;  // its own record is stale, even if a vendor's winner in it is not
      return keeps_up(variant, theirs, problem, device, ranked) == keeping_up &&
             !is_stale(cache::Candidate{winner.variant, winner.time_us, "", winner.fingerprint}, theirs, device);
    });
  };
  return {.keeping_up = fresh_ones(true), .lagging = fresh_ones(false)};
}

bool has_tuned_neighbour(Store& store, const Problem& problem, const DeviceInfo& device,
                         const std::vector<Estimate>& ranked) {
  return std::ranges::any_of(store.winners(problem, device, range_around(problem.extents)), [&](const auto& winner) {
    const Problem theirs{problem.operation, problem.kind, winner.extents};
    const std::optional<Stored> stored = store.find(theirs, device);
    if (!stored || !stored->fresh || is_provisional(stored->record)) return false;
    const std::optional<Variant> variant = stored_variant(winner.variant, problem, device);
    return variant && keeps_up(*variant, theirs, problem, device, ranked);
  });
}

Proposals distant_winners(Store& store, const Problem& problem, const DeviceInfo& device) {
  // A stale one still makes a good guess, and its cubins cannot run, since their keys are of other sources.
  const auto any = [](const cache::Winner&, const Variant&, const Problem&) { return true; };
  return borrow(store.winners_of_architecture(problem, device), problem, device, any);
}

Proposals guesses(const std::vector<Estimate>& ranked, const std::string& reason) {
  constexpr int kMostOfAStrategy = 32;
  Proposals proposals;
  proposals.reserve(ranked.size());
  std::map<const Strategy*, int> counts;
  for (const Estimate& estimate : ranked) {
    if (++counts[estimate.variant.strategy] > kMostOfAStrategy) continue;
    proposals.push_back({estimate.variant, TUNED_ORIGIN_GUESS, reason});
  }
  return proposals;
}

}  // namespace tuned::internal
