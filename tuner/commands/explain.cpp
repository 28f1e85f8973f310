#include <fmt/core.h>

#include "base/text.hpp"
#include "commands/commands.hpp"
#include "select/catalog.hpp"
#include "show/summary.hpp"

namespace tuned::internal::tuner {
namespace {

std::string to_json(const cache::Record& record, const Summary& summary) {
  std::string candidates;
  for (const cache::Candidate& candidate : record.candidates) {
    append_item(candidates, JsonObject()
                                .add_text("variant", candidate.variant)
                                .add("time_us", json_number(candidate.time_us))
                                .add_text("note", candidate.note)
                                .json());
  }
  return summary.json()
      .add_text("fallback", record.fallback)
      .add_text("compiler", record.compiler)
      .add("created_us", std::to_string(record.created_us))
      .add("candidates", fmt::format("[{}]", candidates))
      .json();
}

void print_search(const cache::Record& record, const Summary& summary) {
  const std::string remarks = summary.remarks();
  print(printable(fmt::format("{} on {} ({}){}", summary.problem_text(), record.device.name, record.device.architecture,
                              remarks.empty() ? "" : "; " + remarks)));
  const double best_us = record.winner().time_us.value();
  Table table({{"variant"}, {"time", true}, {"vs winner", true}, {"note"}});
  for (const auto& [variant, time_us, note, fingerprint] : record.candidates) {
    table.add({variant, time_us ? format_time(*time_us) : "-",
               time_us && best_us > 0 ? fmt::format("{:.2f}x", *time_us / best_us) : "", note});
  }
  table.print();
  print(printable(fmt::format("fallback: {}", record.fallback)));
  summary.roofline().print();
}

}  // namespace

void explain(const Options& options) {
  const Catalog catalog(options);
  const std::vector<cache::Record>& records = catalog.records;
  if (records.empty()) throw std::runtime_error(nothing_stored(options));
  const std::vector<cache::Probe>& probes = catalog.contents.probes;
  if (options.json) {
    std::vector<std::string> items;
    items.reserve(records.size());
    for (const cache::Record& record : records) items.push_back(to_json(record, {record, probes}));
    print(json_array(items));
    return;
  }
  for (const cache::Record& record : records) {
    if (&record != records.data()) print("");
    print_search(record, {record, probes});
  }
}

}  // namespace tuned::internal::tuner
