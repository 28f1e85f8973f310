#include <unistd.h>

#include <map>
#include <mutex>
#include <utility>

#include "base/error.hpp"
#include "cache/database.hpp"
#include "commands/commands.hpp"
#include "select/catalog.hpp"
#include "show/progress.hpp"
#include "show/summary.hpp"
#include "store/guarded_database.hpp"
#include "worker/entry.hpp"
#include "worker/schedule.hpp"

namespace tuned::internal::tuner {
namespace {

/// Each model's problems are dealt out by their place in the list, so shards agree whatever is stored already.
std::vector<Job> plan_jobs(const Selection& selection, const std::vector<Target>& targets, const Shard& shard) {
  std::vector<Job> jobs;
  for (const Target& target : one_of_each_model(targets)) {
    const std::vector<Problem> problems = selection.problems(target.info);
    for (std::size_t place = 0; place < problems.size(); ++place) {
      if (shard.takes(place)) jobs.push_back({target, problems[place]});
    }
  }
  return jobs;
}

/// A rank writes a file of its own, and only reads the common one, so a shared file system need have no working locks.
Settings settings_of_shard(const Options& options) {
  Settings settings = settings_for(options);
  if (settings.database == cache::Database::kInMemory) {
    report("the results will not be kept; --db names a file for them");
  } else if (options.shard.has_own_file) {
    const std::string common = std::exchange(settings.database, options.shard.own_file(settings.database));
    if (access(common.c_str(), F_OK) == 0) {
      static_cast<void>(cache::Database(common, cache::Database::Access::read_only));  // the dispatcher would only warn
      settings.shipped = {common};
    }
    report(fmt::format("shard {}/{} goes to '{}'", options.shard.index, options.shard.count, settings.database));
  }
  return settings;
}

/// It opens the file as a runtime does, so that a fault shows before any search, and a damaged cache heals.
std::vector<cache::Probe> stored_probes(const Settings& settings) {
  std::vector<cache::Probe> probes;
  GuardedDatabase(settings.database, TUNED_ORIGIN_DATABASE, settings, steady_seconds)
      .write([&](const cache::Database& database) { probes = database.probes(); });
  return probes;
}

/// Runs jobs, and keeps their results for the closing table.
class Calibrator {
 public:
  Calibrator(const Options& options, const Settings& settings, std::vector<Job> jobs)
      : options_(&options), probes_(stored_probes(settings)), settings_(settings), jobs_(std::move(jobs)) {}

  /// Goes on after a problem that cannot be tuned, but not after a fault of a device or the database.
  void run(const std::vector<Target>& targets) {
    for (const Target& target : targets)
      workers_.try_emplace(target.flag(), work_command(target, settings_), target.info);
    const std::size_t left = run_jobs(targets, jobs_, options_->budget_s,
                                      [&](const Target& target, std::size_t job) { return run_job(target, job); });
    bar_.clear();
    if (left != 0) {
      report(fmt::format("the budget ended before {} of {} problems; the same command goes on from there", left,
                         jobs_.size()));
    }
    if (const std::size_t failed = jobs_.size() - left - results_.size()) {
      throw std::runtime_error(fmt::format("{} of {} problems failed", failed, jobs_.size()));
    }
  }

  void print_results() const {
    bar_.clear();
    std::vector<Table::Column> columns = Summary::columns();
    columns.push_back({"status"});
    Table table(columns);
    Json items;
    for (const auto& [job, result] : results_) {
      const Summary summary(result.record, probes_);
      const char* status = result.searched ? "tuned" : "kept";
      std::vector<std::string> cells = summary.cells();
      cells.emplace_back(status);
      table.add(cells);
      items.emplace_back(summary.json())["status"] = status;
    }
    options_->json ? print(json_lines(items)) : table.print();
  }

 private:
  /// On the thread of its target. Says whether it searched.
  bool run_job(const Target& target, std::size_t job) {
    const Problem& problem = jobs_[job].problem;
    bool searched = false;
    try {
      Calibration result = tune_one(target, problem);
      searched = result.searched;
      const std::scoped_lock lock(results_mutex_);
      results_.emplace(job, std::move(result));
    } catch (const Error& error) {
      const ErrorCode code = error.code();
      if (code == ErrorCode::no_device || code == ErrorCode::device_error || code == ErrorCode::database_error) throw;
      bar_.clear();
      report(fmt::format("{} on {}: {}", to_string(problem), target.info.name, error.what()));
    }
    bar_.advance();
    return searched;
  }

  Calibration tune_one(const Target& target, const Problem& problem) {
    const std::string name = to_string(problem);
    bar_.show(name);
    const auto show = [&](const std::string& variant) { bar_.show(fmt::format("{}: {}", name, variant)); };
    return workers_.at(target.flag())
        .calibrate(problem, {.force = options_->force, .exhaustive = options_->exhaustive, .on_candidate = show});
  }

  const Options* options_;
  std::vector<cache::Probe> probes_;
  Settings settings_;
  std::map<std::string, Worker> workers_;  ///< by device
  std::vector<Job> jobs_;
  ProgressBar bar_{jobs_.size()};
  std::mutex results_mutex_;
  std::map<std::size_t, Calibration> results_;  ///< by job
};

}  // namespace

void calibrate(const Options& options) {
  const Selection selection(options);
  if (options.devices.empty()) throw UsageError("say what to calibrate: --device 0, --device all or --device cpu");
  const std::vector<Target> targets = find_targets(options.devices);
  for (const std::string& name : selection.unknown_misses())
    report(fmt::format("skipped {}: {}", name, kUnknownProblem));
  std::vector<Job> jobs = plan_jobs(selection, targets, options.shard);
  if (jobs.empty()) report("there is nothing to tune");

  Calibrator calibrator(options, settings_of_shard(options), std::move(jobs));
  try {
    calibrator.run(targets);
  } catch (...) {
    calibrator.print_results();
    throw;
  }
  calibrator.print_results();
}

}  // namespace tuned::internal::tuner
