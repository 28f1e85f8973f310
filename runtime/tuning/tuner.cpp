#include "tuning/tuner.hpp"

#include <algorithm>

#include "core/blind_check.hpp"
#include "core/problem_text.hpp"
#include "settings/log.hpp"
#include "store/records.hpp"
#include "tuning/device_bench.hpp"
#include "tuning/resume.hpp"
#include "tuning/timing_lock.hpp"

namespace tuned::internal {
namespace {

using Cause = search::Rejection::Cause;

bool is_timed_and_own(const search::Outcome& outcome) {
  return outcome.time_us && !outcome.variant.strategy->needs_vendor();
}

[[noreturn]] void fail_without_winner(const search::Result& result, const Problem& problem) {
  const auto fail_if_any = [&](Cause cause, ErrorCode code) {
    const auto found = std::ranges::find_if(result.outcomes, [&](const search::Outcome& outcome) {
      return outcome.rejected == cause && !outcome.variant.strategy->needs_vendor();
    });
    if (found == result.outcomes.end()) return;
    fail(code, "no variant passed for {}; {}: {}", to_string(problem), to_string(found->variant), found->note);
  };
  const bool is_users = is_own_kernel(problem.operation->name());
  fail_if_any(Cause::wrong_result, is_users ? ErrorCode::invalid_argument : ErrorCode::internal_error);
  fail_if_any(Cause::short_of_memory, ErrorCode::out_of_memory);
  fail_if_any(Cause::cannot_run, ErrorCode::compile_error);
  fail(ErrorCode::unsupported, "no strategy accepts {}", to_string(problem));
}

cache::Record record_of(const search::Result& result, const Problem& problem, Device& device) {
  cache::Record record;
  record.device = device_key(device.info());
  record.traits = device_traits(device.info());
  record.problem = problem_key(problem);
  record.complete = result.complete;
  for (const search::Outcome& outcome : result.outcomes) {
    const bool ran = outcome.time_us || outcome.rejected == Cause::wrong_result;
    record.candidates.push_back({to_string(outcome.variant), outcome.time_us, outcome.note,
                                 ran ? fingerprint(outcome.variant, problem, device.info()) : ""});
    if (ran && outcome.variant.strategy->needs_vendor()) {
      record.candidates.back().fingerprint += vendor_mark(*device.vendor());
    }
  }
  return record;
}

/// Nothing if the search found it broken.
std::optional<Plan> fallback_plan(const search::Task& task, const search::Result& result) {
  const Variant fallback = task.problem.operation->fallback(task.problem, task.device);
  const auto outcome = std::ranges::find(result.outcomes, fallback, &search::Outcome::variant);
  const bool is_broken =
      outcome != result.outcomes.end() && outcome->rejected.value_or(Cause::short_of_memory) != Cause::short_of_memory;
  if (is_broken || refusal(fallback, task.problem, task.device)) return std::nullopt;
  return fallback.strategy->plan(task.problem, task.device, fallback.config, 0);
}

/// False unless they are all at hand.
bool add_cubins(KernelLinker& kernels, const std::optional<Plan>& plan, std::vector<cache::Cubin>& cubins) {
  if (!plan || !kernels.missing(*plan).empty()) return false;
  std::ranges::move(kernels.cubins(*plan), std::back_inserter(cubins));
  return true;
}

BrokenVariants faulted_in(const cache::Record& record, const Problem& problem, const DeviceInfo& device) {
  BrokenVariants broken;
  for (const cache::Candidate& candidate : record.candidates) {
    if (!candidate.note.starts_with(kFaulted) || is_stale(candidate, problem, device)) continue;
    broken[candidate.variant] = candidate.note.substr(kFaulted.size());
  }
  return broken;
}

/// Empty if there is none, as when every kernel came from a database.
std::string compiler_of(Device& device) {
  try {
    return device.kernels() != nullptr ? device.kernels()->compiler() : "";
  } catch (const Error&) {
    return "";
  }
}

void log_search(const LogSink& sink, const cache::Record& record, const Problem& problem, double duration_s) {
  const auto timed = std::ranges::count_if(record.candidates, [](const auto& one) { return one.time_us.has_value(); });
  const char* const cause = is_provisional(record) ? ", since other work disturbed it" : "";
  const std::string caveat = record.complete ? "" : fmt::format("; the search is incomplete{}", cause);
  log_line(sink, fmt::format("{} on {}: timed {} variants in {:.2f} s{}", to_string(problem), record.device.name, timed,
                             duration_s, caveat));
}

/// Whether a workspace limit holds back one of a record's candidates. A search under that limit is then incomplete, and
/// another under the same limit would do no better.
bool is_cramped(const cache::Record& record, const Problem& problem, const DeviceInfo& device, int64_t limit_bytes) {
  return limit_bytes < kDefaultWorkspaceBytes &&
         std::ranges::any_of(
             record.candidates,
             [&](const cache::Candidate& candidate) {
               const auto variant = stored_variant(candidate.variant, problem, device);
               const auto plan = variant
                                     ? variant->strategy->plan(problem, device, variant->config, kDefaultWorkspaceBytes)
                                     : std::nullopt;
               return plan && plan->workspace_bytes > limit_bytes;
             });
}

/// Whether a vendor's algorithm won with another version of the library than is installed.
bool has_outdated_vendor(const cache::Record& record, const Problem& problem, Device& device) {
  if (best_own(record, problem, device.info()) == &record.winner()) return false;
  return device.vendor() != nullptr && !has_mark_of(record.winner().fingerprint, *device.vendor());
}

}  // namespace

Tuner::Tuner(Settings settings, Clock clock, OnRecord on_record)
    : settings_(std::move(settings)),
      clock_(std::move(clock)),
      on_record_(std::move(on_record)),
      store_(settings_, clock_) {}

int64_t Tuner::workspace_limit_bytes(Device& device) const {
  if (settings_.workspace_limit_bytes) return *settings_.workspace_limit_bytes;
  return std::min(device.free_bytes() / 2, kDefaultWorkspaceBytes);
}

cache::Record Tuner::search(SideWork& work, const Problem& problem, search::Effort effort,
                            const std::optional<Stored>& earlier, CalibrateOptions options) {
  Device& device = work.device;
  const double start_s = clock_();
  search::Task task{problem, store_.probed_info(device), effort};
  if (earlier) task.incumbent = stored_variant(earlier->record.winner().variant, problem, task.device);
  if (earlier && !options.force) options.broken.merge(faulted_in(earlier->record, problem, task.device));
  // With a cost model a search soon finds its way again; without one, the stored times are all that it has.
  const bool goes_on = earlier && earlier->fresh && !options.force && is_own_kernel(problem.operation->name());
  search::Outcomes outcomes = goes_on ? resume(earlier->record, task) : search::Outcomes();

  const int64_t limit_bytes = workspace_limit_bytes(device);
  const bool memory_is_short = !settings_.workspace_limit_bytes && limit_bytes < kDefaultWorkspaceBytes;
  DeviceBench bench({problem, limit_bytes, memory_is_short, clock_, std::move(options)}, work);
  const search::Result result = search::find_fastest(task, bench, outcomes);
  device.synchronize(work.side_stream->stream());
  return conclude(work.kernels, task, result, limit_bytes, clock_() - start_s);
}

cache::Record Tuner::conclude(KernelLinker& kernels, const search::Task& task, const search::Result& result,
                              int64_t limit_bytes, double duration_s) {
  for (const search::Outcome& outcome : result.outcomes)
    warn_if_wrong(settings_.log_sink, outcome, task.problem, task.device);
  if (!result.has_winner()) fail_without_winner(result, task.problem);
  warn_of_failures(kernels);
  if (const auto fallback = fallback_plan(task, result)) kernels.compile(fallback->kernels);
  cache::Record record = keep(kernels, task, result, limit_bytes, Store::Faults::reported);
  ++counters_.searches;
  on_record_(task.problem, kernels.device());
  if (settings_.log) log_search(settings_.log_sink, record, task.problem, duration_s);
  return record;
}

void Tuner::warn_of_failures(const KernelLinker& kernels) {
  const auto failures = kernels.built_in_failures();
  // A deployment without a compiler means to run what its databases hold.
  const std::string compiler = failures.empty() ? "" : compiler_of(kernels.device());
  if (compiler.empty()) return;
  for (const auto& [entry, complaint] : failures) {
    {
      const std::scoped_lock lock(warned_mutex_);
      if (!warned_entries_.insert(entry).second) continue;
    }
    warn(settings_.log_sink,
         fmt::format("{} fails on the built-in kernel {}, so a slower one may run: {}", compiler, entry, complaint));
  }
}

void Tuner::save_progress(KernelLinker& kernels, const search::Task& task, const search::Result& result,
                          int64_t limit_bytes) {
  keep(kernels, task, result, limit_bytes, Store::Faults::ignored);
}

cache::Record Tuner::keep(KernelLinker& kernels, const search::Task& task, const search::Result& result,
                          int64_t limit_bytes, Store::Faults faults) {
  const Problem& problem = task.problem;
  const std::optional<Stored> earlier = store_.find(problem, task.device);
  cache::Record record = record_of(result, problem, kernels.device());
  record.complete = record.complete && !is_cramped(record, problem, task.device, limit_bytes);
  record.compiler = compiler_of(kernels.device());
  record.created_us = creation_time_us(earlier ? earlier->record.created_us : 0);

  // The winner's cubins, and those of the variant that stands in if it needs a vendor.
  std::vector<cache::Cubin> cubins;
  const auto keep_cubins_of = [&](const Variant& variant) {
    add_cubins(kernels, variant.strategy->plan(problem, task.device, variant.config, limit_bytes), cubins);
  };
  const auto own = std::ranges::find_if(result.outcomes, is_timed_and_own);
  if (result.has_winner() && own != result.outcomes.begin()) keep_cubins_of(result.outcomes.front().variant);
  if (own != result.outcomes.end()) keep_cubins_of(own->variant);
  if (add_cubins(kernels, fallback_plan(task, result), cubins)) {
    record.fallback = to_string(problem.operation->fallback(problem, task.device));
  }
  // Export and prune keep just these, and need know nothing of the operation for it.
  for (const cache::Cubin& cubin : cubins) record.cubins.push_back(cubin.key);
  // Progress is saved every few seconds, and must not pile up.
  const bool absorbs = earlier && earlier->fresh && is_provisional(earlier->record);
  store_.add(record, cubins, faults, absorbs ? &earlier->record : nullptr);
  return record;
}

Calibration Tuner::calibrate(Device& device, const Problem& problem, const CalibrateOptions& options) {
  SideWork work = begin_side_work(device);
  std::optional<Stored> stored;
  const auto is_stored = [&] {
    stored = store_.find(problem, device.info());
    if (!stored || !stored->fresh || options.force || options.seconds != 0) return false;
    if (!settings_.tunes()) return true;
    return is_settled(*stored, problem, device.info(), workspace_limit_bytes(device)) &&
           !has_outdated_vendor(stored->record, problem, device);
  };
  // A start-up that finds all stored needs no lock, and so makes no file. Whoever we wait for may tune the problem.
  std::optional<TimingLock> lock;
  if (!is_stored()) lock.emplace(device, settings_, TimingLock::Waiter::calibration);
  if (!lock || is_stored()) {
    on_record_(problem, device);  // another process may have stored it since this one settled for a guess
    return {stored->record, false};
  }

  search::Effort effort = search::kCalibrationEffort.within(options.seconds);
  effort.exhaustive = options.exhaustive;
  try {
    return {search(work, problem, effort, stored, options), true};
  } catch (const Error& error) {
    if (!prevents_search(error) || !stored || !stored->fresh || options.force) throw;
    return {stored->record, false};
  }
}

bool is_settled(const Stored& stored, const Problem& problem, const DeviceInfo& device, int64_t limit_bytes) {
  if (!stored.fresh || is_provisional(stored.record)) return false;
  return stored.record.complete || is_cramped(stored.record, problem, device, limit_bytes);
}

void warn_if_wrong(const LogSink& sink, const search::Outcome& outcome, const Problem& problem,
                   const DeviceInfo& device) {
  if (outcome.rejected != Cause::wrong_result) return;
  warn(sink, fmt::format("{} is skipped for {} on {}: {}", to_string(outcome.variant), to_string(problem), device.name,
                         outcome.note));
}

bool prevents_search(const Error& error) {
  if (dynamic_cast<const BlindCheck*>(&error) != nullptr) return true;
  const ErrorCode code = error.code();
  return code == ErrorCode::out_of_memory || code == ErrorCode::compile_error || code == ErrorCode::no_device;
}

}  // namespace tuned::internal
