#include "select/catalog.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>

#include "base/text.hpp"
#include "cache/cubin_release.hpp"
#include "cache/database.hpp"
#include "core/problem_text.hpp"
#include "show/output.hpp"
#include "store/guarded_database.hpp"
#include "store/records.hpp"
#include "workload/json.hpp"

namespace tuned::internal::tuner {

Settings settings_for(const Options& options) {
  tuned_settings given{};
  given.struct_size = sizeof given;
  given.mode = TUNED_MODE_TUNE;
  given.database = options.database.c_str();
  Settings settings = resolve_settings(given);
  settings.shipped.clear();
  settings.variant.clear();
  settings.vital_database = true;
  if (settings.database_is_default) check_private(settings.database);
  return settings;
}

cache::Contents read_database(const std::string& path, cache::Damage* damage) {
  using Access = cache::Database::Access;
  const bool must_recover = access((path + "-journal").c_str(), F_OK) == 0 && access(path.c_str(), W_OK) == 0;
  return cache::Database(path, must_recover ? Access::writable : Access::read_only).contents(damage);
}

cache::Contents read_database(const Options& options, cache::Damage* damage) {
  const std::string path = settings_for(options).database;
  const bool is_unborn = options.database.empty() && access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  if (is_unborn || path == cache::Database::kInMemory) return {};
  return read_database(path, damage);
}

State state_of(const cache::Record& record) {
  const std::optional<Problem> problem = stored_problem(record.problem);
  if (!problem) return State::unknown;
  return is_stale(record, *problem, device_of(record)) ? State::stale : State::fresh;
}

std::vector<std::span<const cache::Record>> by_problem(std::span<const cache::Record> records) {
  std::vector<std::span<const cache::Record>> runs;
  while (!records.empty()) {
    const Place place = place_of(records[0].device, records[0].problem);
    std::size_t count = 1;
    while (count < records.size() && place_of(records[count].device, records[count].problem) == place) ++count;
    runs.push_back(records.first(count));
    records = records.subspan(count);
  }
  return runs;
}

const cache::Record& serving_record(std::span<const cache::Record> records) {
  if (records.size() == 1) return records.front();
  const cache::Record& latest = *std::ranges::max_element(records, {}, &cache::Record::created_us);
  const auto serves = [&](const cache::Record& record) {
    if (!is_own_kernel(record.problem.operation)) return state_of(record) != State::stale;
    return std::ranges::count(latest.candidates, record.winner().fingerprint, &cache::Candidate::fingerprint) != 0;
  };
  auto found = std::ranges::find_if(records, [&](const auto& each) { return !is_provisional(each) && serves(each); });
  if (found == records.end()) found = std::ranges::find_if(records, serves);
  return found != records.end() ? *found : records.front();
}

bool is_of_later_release(const cache::Record& record) {
  return !is_own_kernel(record.problem.operation) && !stored_problem(record.problem);
}

Catalog::Catalog(const Options& options, cache::Damage* damage)
    : devices(options.devices), selection(options), contents(read_database(options, damage)) {
  devices.check_names(contents);
  std::vector<const cache::Record*> selected;
  for (const std::span<const cache::Record> run : by_problem(contents.records)) {
    if (devices.includes(run[0].device) && selection.includes(run[0].problem)) selected.push_back(&serving_record(run));
  }
  std::ranges::stable_sort(selected, {}, [](const cache::Record* record) {
    return std::tie(record->device.name, record->problem.operation, record->problem.dtype, record->problem.extents);
  });
  for (const cache::Record* record : selected) records.push_back(*record);
}

CubinIndex::CubinIndex(const cache::Contents& contents) {
  for (const cache::Cubin& cubin : contents.cubins) by_key_[cubin.key] = &cubin;
}

const cache::Cubin* CubinIndex::find(std::string_view key) const {
  const auto found = by_key_.find(key);
  return found != by_key_.end() ? found->second : nullptr;
}

bool CubinIndex::serves(const cache::Record& record) const {
  return std::ranges::all_of(record.cubins, [&](const std::string& key) { return by_key_.contains(key); });
}

int CubinIndex::cuda_release(std::span<const cache::Record> records, std::span<const cache::Fallback> fallbacks) const {
  std::set<const cache::Cubin*> needed;
  for (const cache::Record& record : records) {
    for (const std::string& key : record.cubins) needed.insert(find(key));
  }
  for (const cache::Fallback& row : fallbacks) needed.insert(find(row.cubin));
  needed.erase(nullptr);
  int latest = 0;
  for (const cache::Cubin* cubin : needed) latest = std::max(latest, cache::cuda_release_of(cubin->image));
  return latest;
}

std::string least_driver(int cuda_release) {
  const char* driver = cuda_release <= 12 ? "525" : cuda_release == 13 ? "580" : "the first";
  return fmt::format("{}, for CUDA {}", driver, cuda_release);
}

Place place_of(const cache::DeviceKey& device, const cache::ProblemKey& problem) {
  return {device, problem.operation, problem.kind, problem.extents};
}

std::set<Place> covered_by(std::span<const cache::Record> records) {
  std::set<Place> places;
  for (const cache::Record& record : records) {
    if (state_of(record) != State::stale) places.insert(place_of(record.device, record.problem));
  }
  return places;
}

std::string nothing_stored(const Options& options) {
  return fmt::format("the database '{}' holds no tuned problem that matches", settings_for(options).database);
}

void print_counts(std::string_view action, const std::string& path, const cache::Contents& rows,
                  const Options& options) {
  Json object{{"path", path}};
  std::string text;
  const auto add = [&](std::string_view noun, std::size_t count) {
    object[plural(noun)] = count;
    if (count != 0) append_item(text, counted(static_cast<int64_t>(count), noun));
  };
  add("record", rows.records.size());
  add("cubin", rows.cubins.size());
  add("fallback", rows.fallbacks.size());
  add("probe", rows.probes.size());
  add("miss", rows.misses.size());
  print(options.json ? json_text(object)
                     : printable(fmt::format("{} '{}': {}", action, path, text.empty() ? "nothing" : text)));
}

}  // namespace tuned::internal::tuner
