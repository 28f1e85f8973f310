#include "background/progress.hpp"

#include "store/records.hpp"

namespace tuned::internal::background {

std::optional<search::Result> interim_result(search::Outcomes& outcomes, const search::Task& task, SlicedBench& bench) {
  constexpr double kClearly = 1.2;
  const auto has_passed = [&](const search::Outcome& outcome) {
    return outcome.passed_every_trial || bench.has_passed(outcome.variant);
  };
  const search::Outcome* winner = task.incumbent ? outcomes.find(*task.incumbent) : nullptr;
  if (winner == nullptr || (!winner->time_us && !winner->rejected)) return std::nullopt;
  const search::Outcome* leader = outcomes.leader();
  if (leader != nullptr && has_passed(*leader) &&
      (!winner->time_us || (!bench.is_blurred() && kClearly * *leader->time_us < *winner->time_us))) {
    winner = leader;
  }
  if (!winner->time_us) return std::nullopt;
  search::Result result{outcomes.ranking(winner), false};
  for (search::Outcome& outcome : result.outcomes) {
    if (!outcome.time_us) continue;
    const bool is_clean = !bench.has_blurred_time(outcome.variant);
    // If this bench has not checked it, its time is an earlier search's.
    outcome.note = is_clean || !bench.has_passed(outcome.variant)
                       ? interim_note(has_passed(outcome), is_clean ? outcome.laps_us : std::vector<double>())
                       : std::string(kInterim).append(kBlurred);
  }
  return result;
}

std::size_t count_times(search::Outcomes& outcomes) {
  std::size_t times = 0;
  for (const search::Outcome* outcome : outcomes.by_time()) times += 1 + outcome->laps_us.size();
  return times;
}

void mark_blurred(search::Result& result, const SlicedBench& bench) {
  for (search::Outcome& outcome : result.outcomes) {
    if (outcome.time_us && bench.has_blurred_time(outcome.variant)) outcome.note = kBlurred;
  }
}

}  // namespace tuned::internal::background
