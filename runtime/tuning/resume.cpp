#include "tuning/resume.hpp"

#include <fmt/core.h>

#include "base/text.hpp"
#include "core/operation.hpp"
#include "core/problem_text.hpp"
#include "store/records.hpp"

namespace tuned::internal {
namespace {

constexpr std::string_view kChecked = "checked; its laps in ns:";

void read_interim_note(std::string_view note, search::Outcome& outcome) {
  outcome.note.clear();
  outcome.passed_every_trial = note.starts_with(kChecked);
  if (!outcome.passed_every_trial) return;
  for (const std::string_view lap : split(note.substr(kChecked.size()), ' ')) {
    if (const auto time_ns = leading_number(lap)) outcome.laps_us.push_back(static_cast<double>(*time_ns) / 1e3);
  }
}

}  // namespace

std::string interim_note(bool passed_every_trial, std::span<const double> laps_us) {
  std::string note = fmt::format("{}{}", kInterim, passed_every_trial ? kChecked : "timed");
  for (const double lap_us : laps_us) note += fmt::format(" {:.0f}", 1e3 * lap_us);
  return note;
}

search::Outcomes resume(const cache::Record& record, const search::Task& task) {
  using Cause = search::Rejection::Cause;
  // Ours fail only for lack of a compiler, which may have come since.
  const bool failures_last = is_own_kernel(task.problem.operation->name());
  search::Outcomes outcomes;
  for (const cache::Candidate& candidate : record.candidates) {
    const std::string& note = candidate.note;
    const std::optional<Variant> variant = stored_variant(candidate.variant, task.problem, task.device);
    // Whether a vendor's time still holds, only its library can say.
    if (!variant || variant->strategy->needs_vendor() || note.ends_with(kBlurred)) continue;
    const bool cannot_run = failures_last && (note.starts_with(kDoesNotCompile) || note.starts_with(kCannotLaunch));
    if (!cannot_run && is_stale(candidate, task.problem, task.device)) continue;
    search::Outcome& outcome =
        outcomes.entry({*variant, variant->strategy->estimate_us(task.problem, task.device, variant->config)});
    outcome.time_us = candidate.time_us;
    outcome.note = note;
    if (note.starts_with(kInterim)) read_interim_note(std::string_view(note).substr(kInterim.size()), outcome);
    if (!candidate.time_us) outcome.rejected = cannot_run ? Cause::cannot_run : Cause::wrong_result;
  }
  return outcomes;
}

}  // namespace tuned::internal
