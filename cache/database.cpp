// What a running program asks of a database. nearest.cpp, probes.cpp and whole_file.cpp have the rest of the class.
#include "cache/database.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <climits>

#include "cache/connection.hpp"
#include "cache/digest.hpp"
#include "cache/rows.hpp"

namespace tuned::cache {
namespace {

/// Of the file's place, not of its content, so that copies on other machines count for themselves.
std::string source_of(const std::string& file) {
  std::array<char, HOST_NAME_MAX + 1> host{};
  gethostname(host.data(), HOST_NAME_MAX);
  return Digest().add(host.data()).add(file).hex();
}

void drop_rarest_misses(Sqlite& sqlite) {
  Statement(sqlite, R"(WITH rarest AS (
      SELECT device, operation, kind, extent0, extent1, extent2, extent3, source FROM misses ORDER BY calls
      LIMIT max((SELECT count(*) FROM misses) - ?, 0))
    DELETE FROM misses WHERE (device, operation, kind, extent0, extent1, extent2, extent3, source) IN rarest)")
      .bind(Database::kMostMisses)
      .run();
}

void remove_record(Sqlite& sqlite, const Record& record) {
  const std::string id = id_of(record);
  Statement(sqlite, fmt::format("DELETE FROM records AS r WHERE {} AND id = ?", kIsOfProblem))
      .bind(id_of(record.device), record.problem.operation, record.problem.kind, record.problem.extents, id)
      .run();
  Statement(sqlite, "DELETE FROM candidates WHERE record = ?").bind(id).run();
  Statement(sqlite, "DELETE FROM needs WHERE record = ?").bind(id).run();
}

}  // namespace

Database::Database(const std::string& path, Access access, int patience_ms)
    : connection_(std::make_unique<Connection>(path, access == Access::writable, patience_ms)) {}

Database::~Database() = default;

void Database::add(const Record& record, std::span<const Cubin> cubins, const Record* absorbed) {
  connection_->write([&](Sqlite& sqlite) {
    if (absorbed != nullptr) remove_record(sqlite, *absorbed);
    insert_records(sqlite, {&record, 1});
    insert_cubins(sqlite, cubins);
  });
}

void Database::add_cubins(std::span<const Cubin> cubins) {
  connection_->write([&](Sqlite& sqlite) { insert_cubins(sqlite, cubins); });
}

std::vector<Record> Database::records(const DeviceKey& device, const ProblemKey& problem) const {
  std::vector<Record> found;
  connection_->read([&](Sqlite& sqlite) { found = read_records(sqlite, device, problem); });
  return found;
}

std::optional<std::string> Database::cubin(std::string_view key) const {
  std::optional<std::string> found;
  connection_->read([&](Sqlite& sqlite) { found = read_cubin(sqlite, key); });
  return found;
}

void Database::add_misses(std::span<const Miss> misses, std::optional<int> patience_ms) {
  const std::string source = source_of(connection_->file());
  std::vector<Miss> counted(misses.begin(), misses.end());
  for (Miss& miss : counted) miss.source = source;
  const auto add = [&](Sqlite& sqlite) {
    insert_misses(sqlite, counted, "calls + excluded.calls");
    drop_rarest_misses(sqlite);
  };
  connection_->write(add, patience_ms);
}

}  // namespace tuned::cache
