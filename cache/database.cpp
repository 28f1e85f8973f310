#include "cache/database.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cache/connection.hpp"
#include "cache/digest.hpp"
#include "cache/schema.hpp"

namespace tuned::cache {
namespace {

using Extents = std::array<std::int64_t, 4>;

std::string id_of(const DeviceKey& device) {
  return Digest().add(device.name).add(device.architecture).add(device.processors).add(device.shared_bytes).hex();
}

/// It covers all of the record, so it is its checksum too.
std::string id_of(const Record& record) {
  const ProblemKey& problem = record.problem;
  Digest digest;
  digest.add(id_of(record.device)).add(problem.operation).add(problem.kind).add(problem.dtype).add(problem.shape);
  for (const std::int64_t extent : problem.extents) digest.add(extent);
  digest.add(record.fallback).add(record.complete ? 1 : 0).add(record.created_us).add(record.compiler);
  for (const Candidate& candidate : record.candidates) {
    // Adding 0 turns -0 into 0, as SQLite does.
    const double time_us = candidate.time_us.value_or(-1) + 0.0;
    digest.add(candidate.variant).add(std::bit_cast<std::int64_t>(time_us));
    digest.add(candidate.note).add(candidate.fingerprint);
  }
  return digest.hex();
}

std::string id_of(const Probe& probe) {
  Digest digest;
  digest.add(id_of(probe.device)).add(probe.created_us);
  for (const auto& [subject, metric, value] : probe.readings) {
    digest.add(subject).add(metric).add(std::bit_cast<std::int64_t>(value));
  }
  return digest.hex();
}

std::string checksum_of(std::string_view key, std::string_view image) { return Digest().add(key).add(image).hex(); }

bool is_time(double time_us) { return std::isfinite(time_us) && time_us >= 0; }

bool is_sound(const Record& record) {
  return !record.candidates.empty() && record.winner().time_us &&
         std::ranges::all_of(record.candidates,
                             [](const Candidate& each) { return is_time(each.time_us.value_or(0)); });
}

bool is_sound(const Probe& probe) {
  return !probe.readings.empty() && std::ranges::all_of(probe.readings, [](const Reading& each) {
    return std::isfinite(each.value) && each.value > 0;
  });
}

void bind_extents(Statement& statement, const Extents& extents) {
  for (const std::int64_t extent : extents) statement.bind(extent);
}

/// Gives its id.
std::string insert_device(Sqlite& sqlite, const DeviceKey& device) {
  std::string id = id_of(device);
  Statement(sqlite, "INSERT OR IGNORE INTO devices VALUES (?, ?, ?, ?, ?)")
      .bind(id, device.name, device.architecture, std::int64_t{device.processors}, device.shared_bytes)
      .run();
  return id;
}

void insert_probe(Sqlite& sqlite, const Probe& probe) {
  if (!is_sound(probe)) throw DatabaseError("a probe needs readings, all finite and positive");
  const std::string id = id_of(probe);
  const std::string device_id = insert_device(sqlite, probe.device);
  Statement row(sqlite, "INSERT OR IGNORE INTO probes VALUES (?, ?, ?, ?, ?, ?, ?)");
  std::int64_t place = 0;
  for (const auto& [subject, metric, value] : probe.readings) {
    row.bind(device_id, probe.created_us, id, ++place, subject, metric, std::optional(value)).run();
  }
}

void insert_record(Sqlite& sqlite, const Record& record) {
  if (!is_sound(record))
    throw DatabaseError("a record needs a timed winner, and times that are finite and not negative");
  const auto& [device, problem, candidates, fallback, complete, created_us, compiler] = record;
  const std::string id = id_of(record);
  const std::string device_id = insert_device(sqlite, device);

  Statement head(sqlite, "INSERT OR IGNORE INTO records VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)");
  bind_extents(head.bind(device_id, problem.operation, problem.kind), problem.extents);
  head.bind(std::int64_t{complete}, created_us, id, problem.dtype, problem.shape, fallback, compiler);
  head.bind(record.winner().variant, record.winner().time_us, record.winner().fingerprint).run();

  Statement row(sqlite, "INSERT OR IGNORE INTO candidates VALUES (?, ?, ?, ?, ?, ?)");
  std::int64_t place = 0;
  for (const Candidate& candidate : candidates) {
    row.bind(id, ++place, candidate.variant, candidate.time_us, candidate.note, candidate.fingerprint).run();
  }
}

void insert_cubins(Sqlite& sqlite, std::span<const Cubin> cubins) {
  Statement row(sqlite, R"(INSERT INTO cubins VALUES (?1, ?2, ?3) ON CONFLICT (key)
    DO UPDATE SET checksum = ?2, image = ?3 WHERE checksum IS NOT ?2 OR image IS NOT ?3)");
  for (const auto& [key, image] : cubins) row.bind(key, checksum_of(key, image), Blob{image}).run();
}

/// Selects, from the records that meet a condition, the device, the extents and then `columns`. Those of one problem
/// come together, the current one last.
/// CROSS JOIN keeps the few devices in the outer loop, so that the records are found by their key.
Statement select_records(Sqlite& sqlite, std::string_view columns, std::string_view condition) {
  constexpr std::string_view kQuery = R"(
    SELECT d.name, d.architecture, d.processors, d.shared_bytes, r.extent0, r.extent1, r.extent2, r.extent3, {}
    FROM devices AS d CROSS JOIN records AS r ON r.device = d.id
    WHERE {}
    ORDER BY d.id, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3, r.complete, r.created_us, r.id)";
  return {sqlite, fmt::format(kQuery, columns, condition)};
}

DeviceKey read_device(Statement& row) {
  return {row.text(), row.text(), static_cast<int>(row.integer()), row.integer()};
}

Extents read_extents(Statement& row) { return {row.integer(), row.integer(), row.integer(), row.integer()}; }

Statement select_current(Sqlite& sqlite, std::string_view condition) {
  return select_records(sqlite,
                        "r.operation, r.kind, r.dtype, r.shape, r.fallback, r.complete, r.created_us, r.compiler, r.id",
                        fmt::format("{} AND {}", condition, kIsCurrent));
}

std::vector<Record> read_records(Sqlite& sqlite, Statement& row) {
  Statement candidate(sqlite,
                      "SELECT variant, time_us, note, fingerprint FROM candidates WHERE record = ? ORDER BY place");
  std::vector<Record> records;
  while (row.next_row()) {
    const DeviceKey device = read_device(row);
    const Extents extents = read_extents(row);
    Record record{.device = device,
                  .problem = {row.text(), row.text(), extents, row.text(), row.text()},
                  .candidates = {},
                  .fallback = row.text(),
                  .complete = row.integer() != 0,
                  .created_us = row.integer(),
                  .compiler = row.text()};
    const std::string id = row.text();
    for (candidate.bind(id); candidate.next_row();) {
      record.candidates.push_back({candidate.text(), candidate.real(), candidate.text(), candidate.text()});
    }
    if (!is_sound(record) || id_of(record) != id) {
      throw DatabaseError(fmt::format("it is damaged: the record {} fails its checksum", id));
    }
    records.push_back(std::move(record));
  }
  return records;
}

std::vector<Probe> read_current_probes(Sqlite& sqlite) {
  Statement head(sqlite, R"(
    SELECT DISTINCT d.name, d.architecture, d.processors, d.shared_bytes, p.created_us, p.id
    FROM devices AS d CROSS JOIN probes AS p ON p.device = d.id
    WHERE (p.created_us, p.id) = (
      SELECT created_us, id FROM probes WHERE device = d.id ORDER BY created_us DESC, id DESC LIMIT 1)
    ORDER BY d.id)");
  Statement row(sqlite,
                "SELECT subject, metric, value FROM probes WHERE (device, created_us, id) = (?, ?, ?) ORDER BY place");
  std::vector<Probe> probes;
  while (head.next_row()) {
    Probe probe{read_device(head), head.integer(), {}};
    const std::string id = head.text();
    for (row.bind(id_of(probe.device), probe.created_us, id); row.next_row();) {
      probe.readings.push_back({row.text(), row.text(), row.real().value_or(0)});
    }
    if (!is_sound(probe) || id_of(probe) != id) {
      throw DatabaseError(fmt::format("it is damaged: the probe {} fails its checksum", id));
    }
    probes.push_back(std::move(probe));
  }
  return probes;
}

/// The winners on the devices whose `column` has `value`.
std::vector<Winner> find_winners(Connection& connection, std::string_view column, std::string_view value,
                                 std::string_view operation, std::string_view kind, const ExtentRange& range) {
  constexpr std::string_view kCondition = R"(d.{} = ? AND r.operation = ? AND r.kind = ? AND r.extent0 BETWEEN ? AND ?
    AND r.extent1 BETWEEN ? AND ? AND r.extent2 BETWEEN ? AND ? AND r.extent3 BETWEEN ? AND ?)";
  std::vector<Winner> found;
  connection.read([&](Sqlite& sqlite) {
    Statement row =
        select_records(sqlite, "r.variant, r.time_us, r.fingerprint, r.fallback", fmt::format(kCondition, column));
    row.bind(value, operation, kind);
    for (std::size_t index = 0; index < range.least.size(); ++index) row.bind(range.least[index], range.most[index]);
    while (row.next_row()) {
      Winner winner{read_device(row), read_extents(row), row.text(), row.real().value_or(0), row.text(), row.text()};
      // Dropping the superseded here takes a fraction of the time of kIsCurrent, which searches once for each row.
      if (!found.empty() && found.back().extents == winner.extents && found.back().device == winner.device) {
        found.pop_back();
      }
      found.push_back(std::move(winner));
    }
  });
  return found;
}

}  // namespace

Database::Database(const std::string& path, Access access, int patience_ms)
    : connection_(std::make_unique<Connection>(path, access == Access::writable, patience_ms)) {}

Database::~Database() = default;

const std::string& Database::path() const { return connection_->path(); }

void Database::add(const Record& record, std::span<const Cubin> cubins) {
  connection_->write([&](Sqlite& sqlite) {
    insert_record(sqlite, record);
    insert_cubins(sqlite, cubins);
  });
}

void Database::add_cubins(std::span<const Cubin> cubins) {
  connection_->write([&](Sqlite& sqlite) { insert_cubins(sqlite, cubins); });
}

std::optional<Record> Database::record(const DeviceKey& device, const ProblemKey& problem) const {
  constexpr std::string_view kCondition =
      "(d.id, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3) = (?, ?, ?, ?, ?, ?, ?)";
  std::vector<Record> found;
  connection_->read([&](Sqlite& sqlite) {
    Statement row = select_current(sqlite, kCondition);
    bind_extents(row.bind(id_of(device), problem.operation, problem.kind), problem.extents);
    found = read_records(sqlite, row);
  });
  if (found.empty()) return std::nullopt;
  return std::move(found.front());
}

std::vector<Record> Database::records() const {
  std::vector<Record> found;
  connection_->read([&](Sqlite& sqlite) {
    Statement row = select_current(sqlite, "TRUE");
    found = read_records(sqlite, row);
  });
  return found;
}

std::vector<Winner> Database::winners(const DeviceKey& device, std::string_view operation, std::string_view kind,
                                      const ExtentRange& range) const {
  return find_winners(*connection_, "id", id_of(device), operation, kind, range);
}

std::vector<Winner> Database::winners_of_architecture(std::string_view architecture, std::string_view operation,
                                                      std::string_view kind, const ExtentRange& range) const {
  return find_winners(*connection_, "architecture", architecture, operation, kind, range);
}

void Database::add_probe(const Probe& probe) {
  connection_->write([&](Sqlite& sqlite) { insert_probe(sqlite, probe); });
}

std::vector<Probe> Database::probes() const {
  std::vector<Probe> found;
  connection_->read([&](Sqlite& sqlite) { found = read_current_probes(sqlite); });
  return found;
}

std::optional<std::string> Database::cubin(std::string_view key) const {
  std::optional<std::string> found;
  connection_->read([&](Sqlite& sqlite) {
    Statement row(sqlite, "SELECT image, checksum FROM cubins WHERE key = ?");
    if (!row.bind(key).next_row()) return;
    std::string image = row.text();
    if (row.text() == checksum_of(key, image)) found = std::move(image);
  });
  return found;
}

}  // namespace tuned::cache
