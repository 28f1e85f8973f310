#include <algorithm>
#include <iterator>

#include "cache/database.hpp"
#include "commands/commands.hpp"
#include "select/catalog.hpp"

namespace tuned::internal::tuner {
namespace {

template <class Row>
void move_rows(std::vector<Row>& from, std::vector<Row>& to) {
  std::ranges::move(from, std::back_inserter(to));
}

}  // namespace

void merge(const Options& options) {
  const std::string path = settings_for(options).database;
  if (path == cache::Database::kInMemory) throw UsageError("say where to merge to: --db PATH");

  // All are read first, so that one bad file changes nothing.
  cache::Contents all;
  for (const std::string& input : options.paths) {
    auto [records, cubins, fallbacks, misses, probes] = read_database(input);
    move_rows(records, all.records);
    move_rows(cubins, all.cubins);
    move_rows(fallbacks, all.fallbacks);
    move_rows(misses, all.misses);
    move_rows(probes, all.probes);
  }
  cache::Database(path, cache::Database::Access::writable).merge(all);
  print_counts("merged into", path, all, options);
}

}  // namespace tuned::internal::tuner
