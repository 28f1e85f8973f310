#include "search/outcomes.hpp"

#include <algorithm>

namespace tuned::internal::search {

Outcome& Outcomes::entry(const Estimate& candidate) {
  Outcome* known = find(candidate.variant);
  return known != nullptr ? *known : outcomes_.emplace_back(Outcome{candidate.variant, candidate.time_us});
}

Outcome* Outcomes::find(const Variant& variant) {
  const auto found = std::ranges::find(outcomes_, variant, &Outcome::variant);
  return found != outcomes_.end() ? &*found : nullptr;
}

bool Outcomes::has_tried(const Variant& variant) {
  const Outcome* outcome = find(variant);
  return outcome != nullptr && (outcome->time_us || outcome->rejected);
}

const Outcome* Outcomes::leader(const Strategy* strategy) const {
  const Outcome* best = nullptr;
  for (const Outcome& outcome : outcomes_) {
    if (!outcome.time_us || (strategy != nullptr && outcome.variant.strategy != strategy)) continue;
    if (best == nullptr || *outcome.time_us < *best->time_us) best = &outcome;
  }
  return best;
}

std::vector<Outcome*> Outcomes::by_time() {
  std::vector<Outcome*> timed;
  for (Outcome& outcome : outcomes_) {
    if (outcome.time_us) timed.push_back(&outcome);
  }
  std::ranges::stable_sort(timed, {}, [](const Outcome* outcome) { return *outcome->time_us; });
  return timed;
}

double Outcomes::expected_us(const Estimate& candidate) const {
  const Outcome* known = leader(candidate.variant.strategy);
  if (known == nullptr || known->estimate_us <= 0) return candidate.time_us;
  return candidate.time_us * *known->time_us / known->estimate_us;
}

std::vector<Outcome> Outcomes::ranking(const Outcome* winner) {
  std::vector<Outcome> ranked;
  if (winner != nullptr) ranked.push_back(*winner);
  for (const Outcome* outcome : by_time()) {
    if (outcome != winner) ranked.push_back(*outcome);
  }
  for (const Outcome& outcome : outcomes_) {
    if (!outcome.time_us) ranked.push_back(outcome);
  }
  return ranked;
}

bool attempt(Outcome& outcome, const std::function<void()>& work) {
  try {
    work();
    return true;
  } catch (const Rejection& rejection) {
    outcome.time_us.reset();
    outcome.passed_every_trial = false;
    outcome.rejected = rejection.cause();
    outcome.note = rejection.what();
    return false;
  }
}

bool passes_every_trial(Outcome& outcome, Bench& bench) {
  if (!outcome.passed_every_trial) {
    outcome.passed_every_trial = attempt(outcome, [&] { bench.other_trials(outcome.variant); });
  }
  return outcome.passed_every_trial;
}

}  // namespace tuned::internal::search
