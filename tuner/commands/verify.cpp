#include <fmt/core.h>

#include <algorithm>
#include <map>
#include <utility>

#include "base/error.hpp"
#include "cache/database.hpp"
#include "commands/commands.hpp"
#include "select/fallbacks.hpp"
#include "show/progress.hpp"
#include "show/summary.hpp"
#include "store/records.hpp"
#include "tuning/recheck.hpp"

namespace tuned::internal::tuner {
namespace {

struct Finding {
  std::string status;
  std::string subject;
  std::string detail;

  [[nodiscard]] bool is_fault() const { return status != "ok" && status != "skipped"; }
};

class Audit {
 public:
  explicit Audit(const Options& options)
      : options_(&options), catalog_(options, &damage_), cubins_(catalog_.contents) {}

  void check_rows() {
    for (const auto& [what, id] : damage_) {
      add("damaged", fmt::format("the {} {}", what, id), "it fails its checksum; tuner prune drops it");
    }
    for (const cache::Record& record : catalog_.records) check_record(record);
    for (const cache::Fallback& row : catalog_.contents.fallbacks) {
      if (!catalog_.devices.includes(row)) continue;
      const std::string subject = fmt::format("the fallback of {} {} on {}", row.operation, row.kind, row.architecture);
      if (state_of(row) == State::stale) add("stale", subject, kOtherFallback);
      if (cubins_.find(row.cubin) == nullptr) add("damaged", subject, kLacksCubin);
    }
  }

  void note_driver() {
    std::vector<cache::Fallback> fallbacks = catalog_.contents.fallbacks;
    std::erase_if(fallbacks, [&](const cache::Fallback& row) { return !catalog_.devices.includes(row); });
    if (const int release = cubins_.cuda_release(catalog_.records, fallbacks); release != 0) {
      add("ok", "the least driver", least_driver(release));
    }
  }

  /// Every chosen model must have every named problem, as strict mode asks.
  void check_coverage() {
    if (!catalog_.selection.names_problems()) return;
    for (const std::string& name : catalog_.selection.unknown_misses()) {
      has_record_named(name) ? add("skipped", name, kUnknownProblem) : add("missing", name, "no record is stored");
    }
    std::map<cache::DeviceKey, DeviceInfo> models;
    for (const Target& target : catalog_.devices.targets()) models.emplace(device_key(target.info), target.info);
    for (const cache::Record& record : catalog_.contents.records) {
      if (catalog_.devices.includes(record.device)) models.emplace(record.device, device_of(record));
    }
    // A device that is asked for by name may have misses or fallbacks, and no record.
    if (models.empty()) add("missing", "the chosen devices", "no record is stored");
    const std::set<Place> covered = covered_by(catalog_.records);
    for (const auto& [model, device] : models) {
      for (const Problem& problem : catalog_.selection.problems(device)) {
        if (covered.contains(place_of(model, problem_key(problem)))) continue;
        add("missing", fmt::format("{} on {}", to_string(problem), model.name), "no fresh record is stored");
      }
    }
  }

  void run_winners() {
    if (options_->tolerance && catalog_.devices.targets().empty())
      throw UsageError("--tolerance needs a --device to time on");
    for (const Target& target : one_of_each_model(catalog_.devices.targets())) {
      const cache::DeviceKey model = device_key(target.info);
      const auto count = std::ranges::count(catalog_.records, model, &cache::Record::device);
      const bool is_known = std::ranges::count(catalog_.contents.records, model, &cache::Record::device) != 0;
      if (!is_known) add("missing", model.name, "no record of this device is stored");
      ProgressBar bar(static_cast<std::size_t>(count));
      for (const cache::Record& record : catalog_.records) {
        if (record.device != model) continue;
        bar.show(name_of(record));
        if (state_of(record) == State::fresh) run_winner(record, target);
        bar.advance();
      }
    }
  }

  /// Throws if there is a fault, or nothing could be checked.
  void conclude() const {
    Table table({{"status"}, {"subject"}, {"detail"}});
    Json items;
    for (const auto& [status, subject, detail] : findings_) {
      table.add({status, subject, detail});
      items.push_back({{"status", status}, {"subject", subject}, {"detail", detail}});
    }
    options_->json ? print(json_lines(items)) : table.print();

    const std::string path = settings_for(*options_).database;
    if (const auto first = std::ranges::find_if(findings_, &Finding::is_fault); first != findings_.end()) {
      throw std::runtime_error(fmt::format("the database '{}' has {}; the first is {}: {}: {}", path,
                                           counted(std::ranges::count_if(findings_, &Finding::is_fault), "fault"),
                                           first->status, first->subject, first->detail));
    }
    if (catalog_.records.empty()) throw std::runtime_error(nothing_stored(*options_));
    const int64_t checked = std::ssize(catalog_.records) - unchecked_;
    if (checked == 0) {
      throw std::runtime_error(fmt::format("checked nothing in '{}': only the program that tuned them can check its {}",
                                           path, counted(unchecked_, "problem")));
    }
    const std::string rest = unchecked_ != 0 ? fmt::format("; {} more could not be checked", unchecked_) : "";
    if (!options_->json)
      print(printable(fmt::format("no fault in '{}': {}{}", path, counted(checked, "problem"), rest)));
  }

 private:
  static constexpr std::string_view kLacksCubin = "a cubin that it needs is absent or damaged";
  static constexpr std::string_view kOtherFallback = "this release has another fallback; tuner export compiles it";

  void check_record(const cache::Record& record) {
    const bool has_cubins = cubins_.serves(record);
    if (!has_cubins) add("damaged", name_of(record), kLacksCubin);
    const std::optional<Problem> problem = stored_problem(record.problem);
    if (!problem) {
      add("skipped", name_of(record), kUnknownProblem);
      ++unchecked_;
    } else if (!stored_variant(record.winner().variant, *problem, device_of(record))) {
      add("stale", name_of(record), fmt::format("{} is no variant of this release for it", record.winner().variant));
    } else if (state_of(record) == State::stale) {
      add("stale", name_of(record), "this release would run other code than was timed");
    } else if (is_provisional(record)) {
      add("unfinished", name_of(record), kUnfinished);
    } else if (has_cubins && !record.fallback.empty() && !has_fallback(*problem, record.device.architecture)) {
      add("stale", name_of(record), kOtherFallback);
    }
  }

  [[nodiscard]] bool has_record_named(const std::string& name) const {
    return std::ranges::any_of(catalog_.contents.records,
                               [&](const cache::Record& record) { return name_of(record.problem) == name; });
  }

  [[nodiscard]] bool has_fallback(const Problem& problem, const std::string& architecture) const {
    return std::ranges::all_of(fallback_kernels(problem, architecture), [&](const FallbackKernel& kernel) {
      return kernel.is_companion || cubins_.find(kernel.row.cubin) != nullptr;
    });
  }

  void run_winner(const cache::Record& record, const Target& target) {
    const Recheck result = recheck_winner(record, target);
    if (!result.time_us) {
      add("failed", name_of(record), result.fault);
      return;
    }
    const double stored_us = record.winner().time_us.value();
    const bool is_slower = options_->tolerance && *result.time_us > *options_->tolerance * stored_us;
    add(is_slower ? "slower" : "ok", name_of(record),
        fmt::format("the result is right; {} now, {} when tuned", format_time(*result.time_us),
                    format_time(stored_us)));
  }

  /// The database is read as a deployment reads it, so it does not change.
  [[nodiscard]] Recheck recheck_winner(const cache::Record& record, const Target& target) const {
    Settings settings = settings_for(*options_);
    settings.shipped = {std::exchange(settings.database, cache::Database::kInMemory)};
    const Problem problem = stored_problem(record.problem).value();
    const OpenTarget open(target);
    try {
      return recheck(settings, open.device(), problem,
                     stored_variant(record.winner().variant, problem, target.info).value());
    } catch (const Error& error) {
      if (error.code() == ErrorCode::out_of_memory) return {.fault = error.what()};
      fail(error.code(), "cannot check {}: {}", name_of(record), error.what());
    }
  }

  void add(std::string_view status, std::string_view subject, std::string_view detail) {
    findings_.push_back({std::string(status), std::string(subject), std::string(detail)});
  }

  const Options* options_;
  cache::Damage damage_;
  Catalog catalog_;
  CubinIndex cubins_;
  std::vector<Finding> findings_;
  int64_t unchecked_ = 0;  ///< of the selected records
};

}  // namespace

void verify(const Options& options) {
  Audit audit(options);
  audit.check_rows();
  audit.check_coverage();
  audit.run_winners();
  audit.note_driver();
  audit.conclude();
}

}  // namespace tuned::internal::tuner
