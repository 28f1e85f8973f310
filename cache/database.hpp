#pragma once

#include <array>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "cache/error.hpp"
#include "cache/record.hpp"

namespace tuned::cache {

class Connection;

/// What dispatch needs of a problem's current record.
struct Winner {
  DeviceKey device;
  std::array<std::int64_t, 4> extents{};
  std::string variant;
  double time_us = 0;
  std::string fingerprint;
  std::string fallback;

  bool operator==(const Winner&) const = default;
};

/// The problems whose every extent lies between `least` and `most`, both included. By default, all.
struct ExtentRange {
  static constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();

  std::array<std::int64_t, 4> least{};
  std::array<std::int64_t, 4> most{kAny, kAny, kAny, kAny};
};

/// Search records and cubins in one SQLite file. Threads may share one, processes may share the file, and a forked
/// child may go on using it. Every function throws DatabaseError on a fault, and then has changed nothing.
///
/// Of the records of one device and problem the *current* one is the greatest by (complete, created_us, id).
class Database {
 public:
  enum class Access : std::uint8_t {
    read_only,  ///< creates and changes no file; a missing or empty one is an error
    writable,   ///< a missing or empty file becomes a new database, in new private folders if need be
  };

  /// The path of a writable database that has no file.
  static constexpr std::string_view kInMemory = ":memory:";

  /// Refuses a foreign, damaged or newer file. `patience_ms` bounds each wait for another process's lock.
  Database(const std::string& path, Access access, int patience_ms = 5000);
  ~Database();

  [[nodiscard]] const std::string& path() const;

  /// Stores both or neither. The record's first candidate must have a time. Adding it again changes nothing.
  void add(const Record& record, std::span<const Cubin> cubins = {});
  /// Each replaces what is stored under its key.
  void add_cubins(std::span<const Cubin> cubins);

  /// The current record. The problem's `dtype` and `shape` are not looked at.
  [[nodiscard]] std::optional<Record> record(const DeviceKey& device, const ProblemKey& problem) const;
  /// Every current record, by device and problem.
  [[nodiscard]] std::vector<Record> records() const;

  /// The current winners of one kind on one device, by extents.
  [[nodiscard]] std::vector<Winner> winners(const DeviceKey& device, std::string_view operation, std::string_view kind,
                                            const ExtentRange& range = {}) const;
  /// The same on every device of an architecture.
  [[nodiscard]] std::vector<Winner> winners_of_architecture(std::string_view architecture, std::string_view operation,
                                                            std::string_view kind, const ExtentRange& range = {}) const;

  /// It needs readings, all finite and positive. Adding it again changes nothing.
  void add_probe(const Probe& probe);
  /// The current probe of each device that has one: the greatest by (created_us, id).
  [[nodiscard]] std::vector<Probe> probes() const;

  /// The image under a key; nothing if there is none, or if it fails its checksum.
  [[nodiscard]] std::optional<std::string> cubin(std::string_view key) const;

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace tuned::cache
