#include "dispatch/tune.hpp"

#include <algorithm>

#include "core/problem_text.hpp"
#include "settings/log.hpp"
#include "store/records.hpp"
#include "tuning/device_bench.hpp"
#include "tuning/watched_bench.hpp"

namespace tuned::internal {
namespace {

using Cause = search::Rejection::Cause;

bool is_timed_and_own(const search::Outcome& outcome) {
  return outcome.time_us && !outcome.variant.strategy->is_vendor();
}

[[noreturn]] void fail_without_winner(const search::Result& result, const Problem& problem) {
  const auto fail_if_any = [&](Cause cause, ErrorCode code) {
    const auto found = std::ranges::find_if(result.outcomes, [&](const search::Outcome& outcome) {
      return outcome.rejected == cause && !outcome.variant.strategy->is_vendor();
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
    if (ran && outcome.variant.strategy->is_vendor()) {
      record.candidates.back().fingerprint += vendor_mark(*device.vendor());
    }
  }
  return record;
}

/// Adds the fallback and its cubins, unless the search found it broken.
void add_fallback(ColdCall& call, const search::Task& task, const search::Result& result, cache::Record& record,
                  std::vector<cache::Cubin>& cubins) {
  const Variant fallback = task.problem.operation->fallback(task.problem, task.device);
  const auto outcome = std::ranges::find(result.outcomes, fallback, &search::Outcome::variant);
  if (outcome != result.outcomes.end() &&
      outcome->rejected.value_or(Cause::short_of_memory) != Cause::short_of_memory) {
    return;
  }
  if (refusal(fallback, task.problem, task.device)) return;
  auto plan = fallback.strategy->plan(task.problem, task.device, fallback.config, 0);
  if (!plan) return;
  try {
    const std::vector<cache::Cubin> own = call.kernels.cubins(call.kernels.link(std::move(*plan)).plan());
    cubins.insert(cubins.end(), own.begin(), own.end());
    record.fallback = to_string(fallback);
  } catch (const Error& error) {
    if (error.code() != ErrorCode::compile_error) throw;
  }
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

void warn_of_wrong_variants(const LogSink& sink, const search::Result& result, const search::Task& task) {
  for (const search::Outcome& outcome : result.outcomes) {
    if (outcome.rejected != Cause::wrong_result) continue;
    warn(sink, fmt::format("{} is skipped for {} on {}: {}", to_string(outcome.variant), to_string(task.problem),
                           task.device.name, outcome.note));
  }
}

void log_search(const LogSink& sink, const cache::Record& record, const Problem& problem, double duration_s) {
  const auto timed = std::ranges::count_if(record.candidates, [](const auto& one) { return one.time_us.has_value(); });
  log_line(sink, fmt::format("{} on {}: timed {} variants in {:.2f} s{}", to_string(problem), record.device.name, timed,
                             duration_s, record.complete ? "" : "; the search is incomplete"));
}

}  // namespace

cache::Record tune(ColdCall& call, const Problem& problem, search::Effort effort, const std::optional<Stored>& earlier,
                   CalibrateOptions options) {
  Knowledge& knowledge = call.knowledge;
  const double start_s = knowledge.clock();
  search::Task task{problem, call.device.info(), effort};
  if (earlier) task.incumbent = stored_variant(earlier->record.winner().variant, problem, task.device);

  const int64_t limit_bytes = call.workspace_limit_bytes();
  const bool memory_is_short =
      !knowledge.settings.workspace_limit_bytes && limit_bytes < ColdCall::kDefaultWorkspaceBytes;
  DeviceBench bench({problem, limit_bytes, memory_is_short, knowledge.clock, call.arguments}, call.kernels,
                    *call.side_stream);
  if (earlier && !options.force) options.broken.merge(faulted_in(earlier->record, problem, task.device));
  WatchedBench watched(bench, options);
  const search::Result result = search::find_fastest(task, watched);
  warn_of_wrong_variants(knowledge.settings.log_sink, result, task);
  call.device.synchronize(call.side_stream->stream());
  if (!result.has_winner()) fail_without_winner(result, problem);

  cache::Record record = record_of(result, problem, call.device);
  record.complete = record.complete && !is_cramped(record, problem, task.device, limit_bytes);
  record.compiler = compiler_of(call.device);
  record.created_us = creation_time_us(earlier ? earlier->record.created_us : 0);
  // The winner's cubins, or else those of the variant that stands in for a vendor's.
  std::vector<cache::Cubin> cubins;
  const auto own = std::ranges::find_if(result.outcomes, is_timed_and_own);
  if (own != result.outcomes.end()) cubins = call.kernels.cubins(bench.program(own->variant).plan());
  add_fallback(call, task, result, record, cubins);
  // Export and prune keep just these, and need know nothing of the operation for it.
  for (const cache::Cubin& cubin : cubins) record.cubins.push_back(cubin.key);
  knowledge.store.add(record, cubins);
  knowledge.table.forget(problem, call.device.id());
  knowledge.misses.forget(problem, call.device.id());
  if (knowledge.settings.log) log_search(knowledge.settings.log_sink, record, problem, knowledge.clock() - start_s);
  return record;
}

bool prevents_search(const Error& error) {
  const ErrorCode code = error.code();
  return code == ErrorCode::out_of_memory || code == ErrorCode::compile_error || code == ErrorCode::no_device;
}

bool is_cramped(const cache::Record& record, const Problem& problem, const DeviceInfo& device, int64_t limit_bytes) {
  constexpr int64_t kUsualBytes = ColdCall::kDefaultWorkspaceBytes;
  return limit_bytes < kUsualBytes &&
         std::ranges::any_of(
             record.candidates,
             [&](const cache::Candidate& candidate) {
               const auto variant = stored_variant(candidate.variant, problem, device);
               const auto plan =
                   variant ? variant->strategy->plan(problem, device, variant->config, kUsualBytes) : std::nullopt;
               return plan && plan->workspace_bytes > limit_bytes;
             });
}

}  // namespace tuned::internal
