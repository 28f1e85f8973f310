#include "stored.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <tuple>

#include "cache/database.hpp"
#include "dispatch/keys.hpp"
#include "selection.hpp"
#include "targets.hpp"

namespace tuned::internal::tuner {
namespace {

template <class Row>
std::vector<Row> read_stored(const Options& options, std::vector<Row> (cache::Database::*rows)() const) {
  const std::string path = settings_for(options).database;
  // The library's own database does not exist until something is tuned.
  const bool is_unborn = options.database.empty() && access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  if (is_unborn || path == cache::Database::kInMemory) return {};
  return (cache::Database(path, cache::Database::Access::read_only).*rows)();
}

}  // namespace

Settings settings_for(const Options& options) {
  tuned_settings given{};
  given.struct_size = sizeof given;
  given.mode = TUNED_MODE_TUNE;
  given.database = options.database.c_str();
  Settings settings = resolve_settings(given);
  settings.shipped.clear();
  settings.variant.clear();
  settings.vital_database = true;
  return settings;
}

std::vector<cache::Record> stored_records(const Options& options) {
  const Selection selection(options);
  const std::vector<Target> targets = find_targets(options.devices);
  const std::string path = settings_for(options).database;
  // The library's own database does not exist until something is tuned.
  const bool is_unborn = options.database.empty() && access(path.c_str(), F_OK) != 0 && errno == ENOENT;
  if (is_unborn || path == cache::Database::kInMemory) return {};

  std::vector<cache::Record> records = cache::Database(path, cache::Database::Access::read_only).contents().records;
  const auto problem_of = [](const cache::Record& record) { return std::tie(record.device, record.problem); };
  records.erase(std::ranges::unique(records, {}, problem_of).begin(), records.end());
  std::erase_if(records, [&](const cache::Record& record) {
    const auto is_its_device = [&](const Target& target) { return device_key(target.info) == record.device; };
    return !selection.includes(record.problem) || (!targets.empty() && std::ranges::none_of(targets, is_its_device));
  });
  std::ranges::stable_sort(records, {}, [](const cache::Record& record) {
    return std::tie(record.device.name, record.problem.operation, record.problem.dtype, record.problem.extents);
  });
  return records;
}

std::vector<cache::Probe> stored_probes(const Options& options) {
  return read_stored(options, &cache::Database::probes);
}

std::string nothing_stored(const Options& options) {
  return fmt::format("the database '{}' holds no tuned problem that matches", settings_for(options).database);
}

}  // namespace tuned::internal::tuner
