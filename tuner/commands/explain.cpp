#include <fmt/core.h>

#include "commands/commands.hpp"
#include "select/catalog.hpp"
#include "show/summary.hpp"

namespace tuned::internal::tuner {
namespace {

Json to_json(const cache::Record& record, const Summary& summary) {
  Json object = summary.json();
  object["fallback"] = record.fallback;
  object["compiler"] = record.compiler;
  object["created_us"] = record.created_us;
  for (const cache::Candidate& candidate : record.candidates) {
    object["candidates"].push_back(
        {{"variant", candidate.variant}, {"time_us", or_null(candidate.time_us)}, {"note", candidate.note}});
  }
  return object;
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
    Json items;
    for (const cache::Record& record : records) items.push_back(to_json(record, {record, probes}));
    print(json_lines(items));
    return;
  }
  for (const cache::Record& record : records) {
    if (&record != records.data()) print("");
    print_search(record, {record, probes});
  }
}

}  // namespace tuned::internal::tuner
