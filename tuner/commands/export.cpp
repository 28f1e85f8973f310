#include <fmt/core.h>
#include <sys/stat.h>

#include <algorithm>
#include <iterator>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "cache/database.hpp"
#include "commands/commands.hpp"
#include "cuda/cuda.hpp"
#include "select/fallbacks.hpp"
#include "select/problems.hpp"
#include "show/atomic_file.hpp"
#include "show/summary.hpp"
#include "store/records.hpp"

namespace tuned::internal::tuner {
namespace {

/// The rows of one export, each with the cubins that it needs.
class Shipment {
 public:
  explicit Shipment(const cache::Contents& source) : source_(&source), stored_cubins_(source) {}

  void add_record(const cache::Record& record) {
    if (!stored_cubins_.serves(record)) {
      throw std::runtime_error(fmt::format("{} lacks a cubin; run tuner prune, and tune it again", name_of(record)));
    }
    rows_.records.push_back(record);
    for (const std::string& key : record.cubins) images_[key] = stored_cubins_.find(key)->image;
  }

  /// For the records' own architectures too, since a fallback may have changed where a winner has not.
  void add_fallbacks(std::span<const std::string> architectures) {
    for (const cache::Record& record : rows_.records) {
      const std::optional<Problem> problem = stored_problem(record.problem);
      if (!problem) {
        if (!architectures.empty()) report(fmt::format("skipped by --arch: {}, {}", name_of(record), kUnknownProblem));
        continue;
      }
      if (!record.fallback.empty()) add_fallback(record.problem, *problem, record.device.architecture);
      for (const std::string& architecture : architectures) add_fallback(record.problem, *problem, architecture);
    }
  }

  /// Those that an earlier export made, of the kinds that this one has.
  void carry_fallbacks(const DeviceChoice& devices) {
    std::set<std::pair<std::string, std::string>> kinds;
    for (const cache::Record& record : rows_.records) kinds.emplace(record.problem.operation, record.problem.kind);
    for (const cache::Fallback& row : source_->fallbacks) {
      const cache::Cubin* cubin = stored_cubins_.find(row.cubin);
      if (cubin == nullptr || !kinds.contains({row.operation, row.kind}) || state_of(row) == State::stale) continue;
      if (!devices.includes(row)) continue;
      if (planned_.contains({row.architecture, row.operation, row.kind})) continue;
      rows_.fallbacks.push_back(row);
      images_[row.cubin] = cubin->image;
    }
  }

  void add_probes(const DeviceChoice& devices) {
    for (const cache::Probe& probe : source_->probes) {
      const bool is_current = rows_.probes.empty() || rows_.probes.back().device != probe.device;
      if (is_current && devices.includes(probe.device)) rows_.probes.push_back(probe);
    }
  }

  cache::Contents finish() {
    run_in_parallel(
        to_compile_.size(),
        [&](std::size_t job) {
          const FallbackKernel& kernel = to_compile_[job];
          images_.at(kernel.row.cubin) = cuda::compile(kernel.source, kernel.row.architecture);
        },
        resolve_threads());
    for (auto& [key, image] : images_) rows_.cubins.push_back({key, std::move(image)});
    return std::move(rows_);
  }

 private:
  void add_fallback(const cache::ProblemKey& key, const Problem& problem, const std::string& architecture) {
    if (!planned_.insert({architecture, key.operation, key.kind}).second) return;
    for (FallbackKernel& kernel : fallback_kernels(problem, architecture)) {
      const cache::Cubin* stored = stored_cubins_.find(kernel.row.cubin);
      if (stored == nullptr && kernel.is_companion && !can_compile_companions()) continue;
      rows_.fallbacks.push_back(kernel.row);
      const bool is_new = images_.try_emplace(kernel.row.cubin, stored != nullptr ? stored->image : "").second;
      if (is_new && stored == nullptr) to_compile_.push_back(std::move(kernel));
    }
  }

  bool can_compile_companions() {
    try {
      if (!has_compiler_) has_compiler_ = !cuda::compiler_version().empty();
    } catch (const Error&) {
      has_compiler_ = false;
      report("without NVRTC, the kernels for alpha = 0, k = 0 and a C that overlaps an input are left out");
    }
    return has_compiler_.value_or(false);
  }

  const cache::Contents* source_;
  CubinIndex stored_cubins_;
  cache::Contents rows_;
  std::map<std::string, std::string> images_;
  std::set<std::array<std::string, 3>> planned_;  ///< by architecture, operation and kind
  std::vector<FallbackKernel> to_compile_;
  std::optional<bool> has_compiler_;
};

bool is_same_file(const std::string& first, const std::string& second) {
  struct stat one{};
  struct stat other{};
  return stat(first.c_str(), &one) == 0 && stat(second.c_str(), &other) == 0 && one.st_dev == other.st_dev &&
         one.st_ino == other.st_ino;
}

/// An earlier export may be replaced. What only the destination knows may not: a record that the source lacks
/// or has only an earlier one of, a probe, or the misses of a program that has used the file.
void refuse_loss(const std::string& path, const cache::Contents& replaced, const cache::Contents& source,
                 const cache::Contents& shipped) {
  const auto key_of = [](const auto& row) { return place_of(row.device, row.problem); };
  std::map<Place, int64_t> latest_us;
  for (const cache::Record& record : source.records) {
    latest_us[key_of(record)] = std::max(latest_us[key_of(record)], record.created_us);
  }
  std::set<Place> known_misses;
  for (const cache::Miss& miss : source.misses) known_misses.insert(key_of(miss));
  for (const cache::Record& record : shipped.records) known_misses.insert(key_of(record));

  std::string losses;
  const auto count = [&](const auto& rows, std::string_view noun, const auto& is_lost) {
    if (const auto lost = std::ranges::count_if(rows, is_lost)) append_item(losses, counted(lost, noun));
  };
  count(replaced.records, "record", [&](const cache::Record& record) {
    const auto known = latest_us.find(key_of(record));
    return known == latest_us.end() || known->second < record.created_us;
  });
  count(replaced.misses, "miss", [&](const cache::Miss& miss) { return !known_misses.contains(key_of(miss)); });
  count(replaced.probes, "probe", [&](const cache::Probe& probe) {
    return std::ranges::count(source.probes, probe.device, &cache::Probe::device) == 0;
  });
  if (losses.empty()) return;
  throw std::runtime_error(
      fmt::format("'{}' holds {} that the source lacks; keep them with tuner merge first, or drop them with --force",
                  path, losses));
}

std::vector<cache::Record> shipped_records(const Catalog& catalog) {
  std::vector<cache::Record> records;
  for (const std::span<const cache::Record> run : by_problem(catalog.contents.records)) {
    if (!catalog.devices.includes(run[0].device) || !catalog.selection.includes(run[0].problem)) continue;
    const cache::Record& serving = serving_record(run);
    if (is_of_later_release(serving)) {
      records.insert(records.end(), run.begin(), run.end());
    } else if (state_of(serving) == State::stale) {
      report(fmt::format("left out, since it is stale: {}", name_of(serving)));
    } else if (is_provisional(serving)) {
      report(fmt::format("left out, since {}: {}", kUnfinished, name_of(serving)));
    } else {
      records.push_back(serving);
    }
  }
  return records;
}

}  // namespace

void export_database(const Options& options) {
  const std::string& path = options.paths.front();
  std::vector<std::string> architectures;
  std::ranges::transform(options.architectures, std::back_inserter(architectures), parse_architecture);
  if (is_same_file(path, settings_for(options).database)) {
    throw UsageError("an export cannot replace the database that it is made from; tuner prune works in place");
  }

  const Catalog catalog(options);
  const std::vector<cache::Record> records = shipped_records(catalog);
  if (records.empty()) throw std::runtime_error(nothing_stored(options));
  Shipment shipment(catalog.contents);
  for (const cache::Record& record : records) shipment.add_record(record);
  shipment.add_fallbacks(architectures);
  shipment.carry_fallbacks(catalog.devices);
  shipment.add_probes(catalog.devices);
  const cache::Contents rows = shipment.finish();
  const CubinIndex cubins(rows);
  const int stored_release = cubins.cuda_release(rows.records);
  if (const int release = cubins.cuda_release({}, rows.fallbacks); stored_release != 0 && release > stored_release) {
    report(fmt::format("its fallbacks need a later driver than its winners: {}", least_driver(release)));
  }

  AtomicFile draft(path);
  // This refuses a file that is not ours, and one whose journal would damage its successor.
  if (draft.replaces_something()) {
    const cache::Database replaced(path, cache::Database::Access::read_only);
    if (!options.force) refuse_loss(path, replaced.contents(), catalog.contents, rows);
  }
  {
    cache::Database database(draft.path(), cache::Database::Access::writable);
    database.merge(rows);
    database.compact();
  }
  draft.publish();
  print_counts("exported to", path, rows, options);
}

}  // namespace tuned::internal::tuner
