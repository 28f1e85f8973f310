#include "cache/schema.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/error.hpp"

namespace tuned::cache {
namespace {

constexpr std::int64_t kApplicationId = 0x74756e64;  // "tund"
constexpr std::int64_t kFormat = 1;

// `records` is ordered by problem and repeats its winner, so a search for the nearest needs no other table.
constexpr std::string_view kSchema = R"(
PRAGMA application_id = {};
PRAGMA user_version = {};
CREATE TABLE devices (
  id TEXT PRIMARY KEY,
  name TEXT NOT NULL, architecture TEXT NOT NULL, processors INTEGER NOT NULL, shared_bytes INTEGER NOT NULL
) WITHOUT ROWID;
CREATE TABLE records (
  device TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  complete INTEGER, created_us INTEGER, id TEXT,
  dtype TEXT NOT NULL, shape TEXT NOT NULL, fallback TEXT NOT NULL, compiler TEXT NOT NULL,
  variant TEXT NOT NULL, time_us REAL NOT NULL, fingerprint TEXT NOT NULL,
  cache_bytes INTEGER NOT NULL, clock_ghz REAL NOT NULL, memory_gb_per_s REAL NOT NULL, double_ratio INTEGER NOT NULL,
  PRIMARY KEY (device, operation, kind, extent0, extent1, extent2, extent3, complete, created_us, id)
) WITHOUT ROWID;
CREATE TABLE candidates (
  record TEXT, place INTEGER,
  variant TEXT NOT NULL, time_us REAL, note TEXT NOT NULL, fingerprint TEXT NOT NULL,
  PRIMARY KEY (record, place)
) WITHOUT ROWID;
CREATE TABLE cubins (key TEXT NOT NULL PRIMARY KEY, checksum TEXT NOT NULL, image BLOB NOT NULL);
CREATE TABLE probes (
  device TEXT, created_us INTEGER, id TEXT, place INTEGER,
  subject TEXT NOT NULL, metric TEXT NOT NULL, value REAL NOT NULL,
  PRIMARY KEY (device, created_us, id, place)
) WITHOUT ROWID;
CREATE TABLE needs (record TEXT, place INTEGER, cubin TEXT NOT NULL, PRIMARY KEY (record, place)) WITHOUT ROWID;
CREATE TABLE fallbacks (
  architecture TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  cubin TEXT,
  PRIMARY KEY (architecture, operation, kind, extent0, extent1, extent2, extent3, cubin)
) WITHOUT ROWID;
CREATE TABLE misses (
  device TEXT, operation TEXT, kind TEXT, extent0 INTEGER, extent1 INTEGER, extent2 INTEGER, extent3 INTEGER,
  source TEXT, dtype TEXT NOT NULL, shape TEXT NOT NULL, calls INTEGER NOT NULL,
  PRIMARY KEY (device, operation, kind, extent0, extent1, extent2, extent3, source)
) WITHOUT ROWID;
CREATE VIEW winners AS
SELECT d.name AS device, r.operation, r.dtype, r.shape, r.variant, r.time_us, r.kind, d.architecture, d.processors,
  r.complete, datetime(r.created_us / 1000000, 'unixepoch') AS created, r.id AS record
FROM devices AS d JOIN records AS r ON r.device = d.id
WHERE NOT EXISTS (
  SELECT 1 FROM records AS later
  WHERE (later.device, later.operation, later.kind, later.extent0, later.extent1, later.extent2, later.extent3)
      = (r.device, r.operation, r.kind, r.extent0, r.extent1, r.extent2, r.extent3)
    AND (later.complete, later.created_us, later.id) > (r.complete, r.created_us, r.id));
)";

// The header of every SQLite file: https://www.sqlite.org/fileformat.html
constexpr int kHeaderBytes = 100;
constexpr std::string_view kMagic = "SQLite format 3";
constexpr std::size_t kJournalKindAt = 18;
constexpr char kWriteAheadLog = 2;
constexpr std::size_t kApplicationIdAt = 68;

std::int64_t big_endian(std::string_view bytes) {
  std::int64_t value = 0;
  for (const char byte : bytes) value = (value << 8) | static_cast<unsigned char>(byte);
  return value;
}

[[noreturn]] void fail_for_damage(std::string_view what) {
  throw DatabaseError(fmt::format("it is damaged: {}", what), DatabaseError::Reach::damage);
}

void check_application(std::int64_t id) {
  if (id != kApplicationId) throw DatabaseError("it is an SQLite database, but not one of tuned's");
}

std::int64_t pragma(Sqlite& sqlite, std::string_view name) {
  Statement query(sqlite, fmt::format("PRAGMA {}", name));
  return query.next_row() ? query.integer() : 0;
}

}  // namespace

void check_header(const Sqlite& sqlite) {
  // Not by file_bytes(), since SQLite calls a file of one byte empty.
  if (sqlite.file_start(1).empty()) return;
  const std::string header = sqlite.file_start(kHeaderBytes);
  if (!header.starts_with(kMagic)) throw DatabaseError("it is not an SQLite database", DatabaseError::Reach::damage);
  check_application(big_endian(header.substr(kApplicationIdAt, 4)));
  if (header[kJournalKindAt] == kWriteAheadLog) {
    throw DatabaseError("it was switched to a write-ahead log; run PRAGMA journal_mode = DELETE on it");
  }
}

void create_schema(Sqlite& sqlite) { sqlite.execute(fmt::format(kSchema, kApplicationId, kFormat)); }

void check_schema(Sqlite& sqlite) {
  const std::int64_t application = pragma(sqlite, "application_id");
  if (application == 0 && sqlite.file_bytes() == 0) throw DatabaseError("it is empty");
  check_application(application);
  if (const std::int64_t format = pragma(sqlite, "user_version"); format != kFormat) {
    const std::string formats = fmt::format("it has format {}, and this release reads format {}", format, kFormat);
    if (format < kFormat) fail_for_damage(formats);
    throw DatabaseError(fmt::format("it is from a newer release: {}; upgrade, or name another file", formats));
  }
  // SQLite notices only the loss of whole pages.
  if (sqlite.file_bytes() % pragma(sqlite, "page_size") != 0) fail_for_damage("it ends within a page");

  Statement query(sqlite, "SELECT 1 FROM sqlite_master WHERE type = 'table' AND rootpage > 0 AND name = ?");
  for (const std::string_view table :
       {"devices", "records", "candidates", "cubins", "probes", "needs", "fallbacks", "misses"}) {
    if (!query.bind(table).next_row()) fail_for_damage(fmt::format("it has no table '{}'", table));
    query.reset();
  }
}

void check_pages(Sqlite& sqlite) {
  Statement query(sqlite, "PRAGMA quick_check(1)");
  std::string verdict = query.next_row() ? query.text() : "";
  if (verdict == "ok") return;
  std::ranges::replace(verdict, '\n', ' ');
  fail_for_damage(verdict);
}

}  // namespace tuned::cache
