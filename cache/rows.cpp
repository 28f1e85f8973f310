#include "cache/rows.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <bit>
#include <cmath>

#include "cache/digest.hpp"
#include "cache/error.hpp"

namespace tuned::cache {
namespace {

/// Adding 0 turns -0 into 0, as SQLite does.
std::int64_t bits_of(double number) { return std::bit_cast<std::int64_t>(number + 0.0); }

bool is_time(double time_us) { return std::isfinite(time_us) && time_us >= 0; }

bool is_sound(const Record& record) {
  return !record.candidates.empty() && record.winner().time_us &&
         std::ranges::all_of(record.candidates,
                             [](const Candidate& each) { return is_time(each.time_us.value_or(0)); });
}

int read_int(Statement& row) { return static_cast<int>(row.integer()); }

ProblemKey read_problem(Statement& row) { return {row.text(), row.text(), read_extents(row), row.text(), row.text()}; }

/// Selects the device, the problem and then `columns` from the table `r`.
/// CROSS JOIN keeps the few devices in the outer loop, so that the rows are found by their key.
std::string select_problems(std::string_view table, std::string_view columns) {
  return fmt::format(R"(SELECT {}, r.operation, r.kind, {}, r.dtype, r.shape, {}
    FROM devices AS d CROSS JOIN {} AS r ON r.device = d.id)",
                     kDeviceColumns, kExtentColumns, columns, table);
}

Statement select_records(Sqlite& sqlite, std::string_view condition) {
  constexpr std::string_view kColumns = R"(r.fallback, r.complete, r.created_us, r.compiler,
    r.cache_bytes, r.clock_ghz, r.memory_gb_per_s, r.double_ratio, r.id, r.variant, r.time_us, r.fingerprint)";
  return {sqlite, fmt::format("{} WHERE {} ORDER BY d.id, r.operation, r.kind, {}, r.complete DESC, r.created_us DESC, "
                              "r.id DESC",
                              select_problems("records", kColumns), condition, kExtentColumns)};
}

Record read_head(Statement& row) {
  return {.device = read_device(row),
          .problem = read_problem(row),
          .candidates = {},
          .fallback = row.text(),
          .complete = row.integer() != 0,
          .created_us = row.integer(),
          .compiler = row.text(),
          .traits = {row.integer(), row.real().value_or(0), row.real().value_or(0), read_int(row)}};
}

/// Whether the row's own copy of the winner is right.
bool repeats(Statement& row, const Candidate& winner) {
  return row.text() == winner.variant && row.real() == winner.time_us && row.text() == winner.fingerprint;
}

std::vector<Record> read_selected(Sqlite& sqlite, Statement& row, Damage* damage) {
  Statement candidate(sqlite,
                      "SELECT variant, time_us, note, fingerprint FROM candidates WHERE record = ? ORDER BY place");
  Statement need(sqlite, "SELECT cubin FROM needs WHERE record = ? ORDER BY place");
  std::vector<Record> records;
  while (row.next_row()) {
    Record record = read_head(row);
    const std::string id = row.text();
    for (candidate.bind(id); candidate.next_row();) {
      record.candidates.push_back({candidate.text(), candidate.real(), candidate.text(), candidate.text()});
    }
    for (need.bind(id); need.next_row();) record.cubins.push_back(need.text());
    if (is_sound(record) && id_of(record) == id && repeats(row, record.winner())) {
      records.push_back(std::move(record));
    } else {
      note_damage({"record", id}, damage);
    }
  }
  return records;
}

}  // namespace

std::string id_of(const DeviceKey& device) {
  return Digest().add(device.name).add(device.architecture).add(device.processors).add(device.shared_bytes).hex();
}

std::string id_of(const Record& record) {
  const auto& [device, problem, candidates, fallback, complete, created_us, compiler, traits, cubins] = record;
  Digest digest;
  digest.add(id_of(device)).add(problem.operation).add(problem.kind).add(problem.dtype).add(problem.shape);
  for (const std::int64_t extent : problem.extents) digest.add(extent);
  digest.add(fallback).add(complete ? 1 : 0).add(created_us).add(compiler);
  digest.add(traits.cache_bytes).add(bits_of(traits.clock_ghz));
  digest.add(bits_of(traits.memory_gb_per_s)).add(traits.double_ratio).add(std::ssize(cubins));
  for (const std::string& key : cubins) digest.add(key);
  for (const auto& [variant, time_us, note, fingerprint] : candidates) {
    digest.add(variant).add(bits_of(time_us.value_or(-1))).add(note).add(fingerprint);
  }
  return digest.hex();
}

std::string checksum_of(std::string_view key, std::string_view image) { return Digest().add(key).add(image).hex(); }

void note_damage(const DamagedRow& row, Damage* damage) {
  if (damage == nullptr) {
    throw DatabaseError(
        fmt::format("it is damaged: the {} {} fails its checksum; tuner prune drops it", row.what, row.id),
        DatabaseError::Reach::row);
  }
  damage->push_back(row);
}

DeviceKey read_device(Statement& row) { return {row.text(), row.text(), read_int(row), row.integer()}; }

Extents read_extents(Statement& row) { return {row.integer(), row.integer(), row.integer(), row.integer()}; }

std::string insert_device(Sqlite& sqlite, const DeviceKey& device) {
  std::string id = id_of(device);
  Statement(sqlite, "INSERT OR IGNORE INTO devices VALUES (?, ?, ?, ?, ?)")
      .bind(id, device.name, device.architecture, std::int64_t{device.processors}, device.shared_bytes)
      .run();
  return id;
}

void insert_records(Sqlite& sqlite, std::span<const Record> records) {
  Statement head(sqlite, "INSERT OR IGNORE INTO records VALUES (?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?,?)");
  Statement candidate(sqlite, "INSERT OR IGNORE INTO candidates VALUES (?, ?, ?, ?, ?, ?)");
  Statement need(sqlite, "INSERT OR IGNORE INTO needs VALUES (?, ?, ?)");
  for (const Record& record : records) {
    if (!is_sound(record)) {
      throw DatabaseError("a record needs a timed winner, and times that are finite and not negative");
    }
    const auto& [device, problem, candidates, fallback, complete, created_us, compiler, traits, cubins] = record;
    const std::string id = id_of(record);
    head.bind(insert_device(sqlite, device), problem.operation, problem.kind, problem.extents);
    head.bind(std::int64_t{complete}, created_us, id, problem.dtype, problem.shape, fallback, compiler);
    head.bind(record.winner().variant, record.winner().time_us, record.winner().fingerprint);
    head.bind(traits.cache_bytes, std::optional(traits.clock_ghz));
    head.bind(std::optional(traits.memory_gb_per_s), std::int64_t{traits.double_ratio}).run();

    std::int64_t place = 0;
    for (const auto& [variant, time_us, note, fingerprint] : candidates) {
      candidate.bind(id, ++place, variant, time_us, note, fingerprint).run();
    }
    place = 0;
    for (const std::string& key : cubins) need.bind(id, ++place, key).run();
  }
}

void insert_cubins(Sqlite& sqlite, std::span<const Cubin> cubins) {
  Statement row(sqlite, R"(INSERT INTO cubins VALUES (?1, ?2, ?3) ON CONFLICT (key)
    DO UPDATE SET checksum = ?2, image = ?3 WHERE checksum IS NOT ?2 OR image IS NOT ?3)");
  for (const auto& [key, image] : cubins) row.bind(key, checksum_of(key, image), Blob{image}).run();
}

std::vector<Record> read_records(Sqlite& sqlite, Damage* damage) {
  Statement row = select_records(sqlite, "TRUE");
  return read_selected(sqlite, row, damage);
}

std::vector<Record> read_records(Sqlite& sqlite, const DeviceKey& device, const ProblemKey& problem) {
  Statement row = select_records(sqlite, kIsOfProblem);
  row.bind(id_of(device), problem.operation, problem.kind, problem.extents);
  return read_selected(sqlite, row, nullptr);
}

std::optional<std::string> read_cubin(Sqlite& sqlite, std::string_view key) {
  Statement row(sqlite, "SELECT image, checksum FROM cubins WHERE key = ?");
  if (!row.bind(key).next_row()) return std::nullopt;
  std::string image = row.text();
  if (row.text() != checksum_of(key, image)) return std::nullopt;
  return image;
}

void insert_misses(Sqlite& sqlite, std::span<const Miss> misses, std::string_view calls) {
  Statement row(sqlite, fmt::format("INSERT INTO misses VALUES (?,?,?,?,?,?,?,?,?,?,?) ON CONFLICT "
                                    "(device, operation, kind, extent0, extent1, extent2, extent3, source) "
                                    "DO UPDATE SET calls = {}",
                                    calls));
  for (const Miss& miss : misses) {
    const auto& [operation, kind, extents, dtype, shape] = miss.problem;
    row.bind(insert_device(sqlite, miss.device), operation, kind, extents, miss.source, dtype, shape, miss.calls).run();
  }
}

std::vector<Miss> read_misses(Sqlite& sqlite) {
  Statement row(sqlite, fmt::format("{} ORDER BY d.id, r.operation, r.kind, {}, r.source",
                                    select_problems("misses", "max(r.calls, 0), r.source"), kExtentColumns));
  std::vector<Miss> misses;
  while (row.next_row()) misses.push_back({read_device(row), read_problem(row), row.integer(), row.text()});
  return misses;
}

}  // namespace tuned::cache
