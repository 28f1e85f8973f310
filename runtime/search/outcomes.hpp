#pragma once

#include <deque>
#include <functional>
#include <vector>

#include "search/search.hpp"

namespace tuned::internal::search {

/// The outcomes of a search so far. References to them stay valid.
class Outcomes {
 public:
  /// A variant's outcome, which is added if it is new.
  Outcome& entry(const Estimate& candidate);
  Outcome* find(const Variant& variant);
  /// Whether it has a time or was rejected.
  bool has_tried(const Variant& variant);

  /// The fastest, of one strategy or of all; null if none has a time.
  [[nodiscard]] const Outcome* leader(const Strategy* strategy = nullptr) const;
  /// Those that have a time, the fastest first.
  std::vector<Outcome*> by_time();
  /// The estimate, scaled by how far it was off for the leader of the same strategy.
  [[nodiscard]] double expected_us(const Estimate& candidate) const;

  /// In the order of Result::outcomes.
  std::vector<Outcome> ranking(const Outcome* winner);

 private:
  std::deque<Outcome> outcomes_;
};

/// Runs `work` for a candidate. False if that ended in a rejection, which the outcome then holds in place of a time.
bool attempt(Outcome& outcome, const std::function<void()>& work);
/// Runs the trials after the first, unless that is done.
bool passes_every_trial(Outcome& outcome, Bench& bench);

}  // namespace tuned::internal::search
