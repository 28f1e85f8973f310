#include "commands.hpp"
#include "stored.hpp"
#include "summary.hpp"

namespace tuned::internal::tuner {

void list(const Options& options) {
  Table table(Summary::columns());
  std::vector<std::string> items;
  const std::vector<cache::Record> records = stored_records(options);
  const std::vector<cache::Probe> probes = stored_probes(options);
  for (const cache::Record& record : records) {
    const Summary summary(record, probes);
    options.json ? items.push_back(summary.json().json()) : table.add(summary.cells());
  }
  if (records.empty()) report(nothing_stored(options));
  options.json ? print(json_array(items)) : table.print();
}

}  // namespace tuned::internal::tuner
