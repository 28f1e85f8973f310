#include "cache/database.hpp"
#include "commands.hpp"
#include "core/error.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "dispatch/dispatcher.hpp"
#include "dispatch/keys.hpp"
#include "progress.hpp"
#include "selection.hpp"
#include "stored.hpp"
#include "summary.hpp"
#include "targets.hpp"

namespace tuned::internal::tuner {
namespace {

struct Job {
  Target target;
  Problem problem;
};

std::vector<Job> plan_jobs(const Selection& selection, const std::vector<Target>& targets) {
  std::vector<Job> jobs;
  for (const Target& target : one_of_each_model(targets)) {
    for (const Problem& problem : selection.problems(target.info)) jobs.push_back({target, problem});
  }
  return jobs;
}

/// Runs jobs, and keeps their results for the closing table.
class Calibrator {
 public:
  Calibrator(const Options& options, const Settings& settings)
      : options_(&options), database_(settings.database, cache::Database::Access::writable), dispatcher_(settings) {}

  /// Goes on after a problem that cannot be tuned, but not after a fault of the device or the database.
  void run(const std::vector<Job>& jobs) {
    ProgressBar bar(jobs.size());
    for (const Job& job : jobs) {
      try {
        results_.push_back(run_job(job, bar));
      } catch (const Error& error) {
        const ErrorCode code = error.code();
        if (code == ErrorCode::no_device || code == ErrorCode::device_error || code == ErrorCode::database_error) throw;
        bar.clear();
        report(fmt::format("{} on {}: {}", to_string(job.problem), job.target.info.name, error.what()));
      }
      bar.advance();
    }
    if (results_.size() < jobs.size()) {
      throw std::runtime_error(fmt::format("{} of {} problems failed", jobs.size() - results_.size(), jobs.size()));
    }
  }

  void print_results() const {
    std::vector<Table::Column> columns = Summary::columns();
    columns.push_back({"status"});
    Table table(columns);
    std::vector<std::string> items;
    for (const Calibration& result : results_) {
      const Summary summary(result.record, probes_);
      const char* status = result.searched ? "tuned" : "kept";
      std::vector<std::string> cells = summary.cells();
      cells.emplace_back(status);
      table.add(cells);
      items.push_back(summary.json().add_text("status", status).json());
    }
    options_->json ? print(json_array(items)) : table.print();
  }

 private:
  Calibration run_job(const Job& job, const ProgressBar& bar) {
    const std::string name = to_string(job.problem);
    bar.show(name);
    std::optional<cuda::GpuScope> gpu;
    Device& device = job.target.gpu ? gpu.emplace(*job.target.gpu).device() : cpu::device();
    const auto show = [&](const std::string& variant) { bar.show(fmt::format("{}: {}", name, variant)); };
    return dispatcher_.calibrate(device, job.problem,
                                 {.force = options_->force, .exhaustive = options_->exhaustive, .on_candidate = show});
  }

  const Options* options_;
  cache::Database database_;
  std::vector<cache::Probe> probes_ = database_.probes();
  Dispatcher dispatcher_;
  std::vector<Calibration> results_;
};

}  // namespace

void calibrate(const Options& options) {
  const Selection selection(options);
  if (options.devices.empty()) throw UsageError("say what to calibrate: --device 0, --device all or --device cpu");
  const std::vector<Job> jobs = plan_jobs(selection, find_targets(options.devices));
  const Settings settings = settings_for(options);
  if (settings.database == cache::Database::kInMemory)
    report("the results will not be kept; --db names a file for them");

  Calibrator calibrator(options, settings);
  try {
    calibrator.run(jobs);
  } catch (...) {
    calibrator.print_results();
    throw;
  }
  calibrator.print_results();
}

}  // namespace tuned::internal::tuner
