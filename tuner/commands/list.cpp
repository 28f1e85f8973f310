#include <fmt/core.h>

#include <algorithm>
#include <map>

#include "commands/commands.hpp"
#include "select/catalog.hpp"
#include "show/summary.hpp"
#include "store/records.hpp"

namespace tuned::internal::tuner {
namespace {

/// Those that no record serves yet, with their calls from all sources, the most called first.
std::vector<cache::Miss> open_misses(const Catalog& catalog) {
  const std::set<Place> covered = covered_by(catalog.contents.records);
  std::vector<cache::Miss> misses;
  for (const cache::Miss& miss : catalog.contents.misses) {
    const Place place = place_of(miss.device, miss.problem);
    if (covered.contains(place) || !catalog.devices.includes(miss.device)) continue;
    if (misses.empty() || place_of(misses.back().device, misses.back().problem) != place) {
      misses.push_back(miss);
    } else {
      misses.back().calls += std::min(miss.calls, INT64_MAX - misses.back().calls);
    }
  }
  std::ranges::stable_sort(misses, std::greater(), &cache::Miss::calls);
  return misses;
}

void list_misses(const Catalog& catalog, bool as_json) {
  Table table({{"device"}, {.title = "problem", .is_subject = true}, {"calls", true}});
  Json items;
  for (const cache::Miss& miss : open_misses(catalog)) {
    table.add({miss.device.name, name_of(miss.problem), std::to_string(miss.calls)});
    items.emplace_back(json_of(miss.device, miss.problem))["calls"] = miss.calls;
  }
  if (items.empty()) report("no miss is waiting to be tuned");
  as_json ? print(json_lines(items)) : table.print();
}

void report_what_is_left(const Catalog& catalog, const Options& options) {
  const Settings settings = settings_for(options);
  std::map<std::string, int> problems_by_command;
  const auto count = [&](const cache::DeviceKey& device) {
    ++problems_by_command[tuner_command(device_of(device), "all", settings.threads)];
  };
  for (const cache::Miss& miss : open_misses(catalog)) {
    if (stored_problem(miss.problem)) count(miss.device);
  }
  for (const cache::Record* record : unfinished(catalog.records)) count(record->device);
  for (const auto& [command, problems] : problems_by_command) {
    report(fmt::format("problems left untuned or half tuned: {}. To finish them, run: {} --misses{}", problems, command,
                       settings.database_is_default ? "" : " --db " + for_shell(settings.database)));
  }
}

}  // namespace

void list(const Options& options) {
  const Catalog catalog(options);
  if (options.misses) {
    list_misses(catalog, options.json);
    return;
  }
  Table table(Summary::columns());
  Json items;
  for (const cache::Record& record : catalog.records) {
    const Summary summary(record, catalog.contents.probes);
    options.json ? items.push_back(summary.json()) : table.add(summary.cells());
  }
  if (catalog.records.empty()) report(nothing_stored(options));
  options.json ? print(json_lines(items)) : table.print();
  report_what_is_left(catalog, options);
}

}  // namespace tuned::internal::tuner
