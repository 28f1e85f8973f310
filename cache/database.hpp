#pragma once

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

/// What dispatch needs of another problem's record.
struct Winner {
  DeviceKey device;
  Extents extents{};
  std::string variant;
  double time_us = 0;
  std::string fingerprint;

  bool operator==(const Winner&) const = default;
};

/// The problems whose every extent lies between `least` and `most`, both included. By default, all.
struct ExtentRange {
  static constexpr std::int64_t kAny = std::numeric_limits<std::int64_t>::max();

  Extents least{};
  Extents most{kAny, kAny, kAny, kAny};
};

/// Search records, cubins and misses in one SQLite file. Threads may share one, processes may share the file, and a
/// forked child may go on using it. Every function throws DatabaseError on a fault, and then has changed nothing.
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
  static constexpr std::int64_t kMostMisses = 100'000;

  /// Refuses a foreign, damaged or newer file. `patience_ms` bounds each wait for another process's lock.
  Database(const std::string& path, Access access, int patience_ms = 5000);
  ~Database();

  /// Stores both or neither. The record's first candidate must have a time. Adding it again changes nothing.
  /// A record that it has `absorbed` is removed, if it is here.
  void add(const Record& record, std::span<const Cubin> cubins = {}, const Record* absorbed = nullptr);
  /// Each replaces what is stored under its key.
  void add_cubins(std::span<const Cubin> cubins);

  /// The problem's `dtype` and `shape` are not looked at. The current record comes first.
  [[nodiscard]] std::vector<Record> records(const DeviceKey& device, const ProblemKey& problem) const;

  /// The winners of the few problems of this kind, within the range, that are nearest to this one: the nearest first,
  /// and of one problem the current one first. Its time has a bound, so among many thousands it may miss the nearest.
  [[nodiscard]] std::vector<Winner> winners_near(const DeviceKey& device, const ProblemKey& problem,
                                                 const ExtentRange& range = {}) const;
  /// The same for each device of an architecture.
  [[nodiscard]] std::vector<Winner> winners_near(std::string_view architecture, const ProblemKey& problem) const;

  /// It needs readings, all finite and positive. Adding it again changes nothing.
  void add_probe(const Probe& probe);
  /// The current probe of each device that has one: the greatest by (created_us, id). `damage` is as for contents().
  [[nodiscard]] std::vector<Probe> probes(Damage* damage = nullptr) const;

  /// The image under a key; nothing if there is none, or if it fails its checksum.
  [[nodiscard]] std::optional<std::string> cubin(std::string_view key) const;

  /// Adds their calls to those that this file has counted. Beyond kMostMisses rows, the least called are dropped.
  void add_misses(std::span<const Miss> misses, std::optional<int> patience_ms = {});

  // The rest take time in proportion to the file's size, and refuse a file in which any page is damaged.

  /// Every row. One that fails its checksum is left out and noted in `damage`; without that, it is an error.
  [[nodiscard]] Contents contents(Damage* damage = nullptr) const;
  /// The result is the same in any order, and when repeated: of two images that of the older CUDA stays, or else the
  /// one with the lower checksum; and of two counts from one source the higher.
  void merge(const Contents& contents);
  /// Removes these records, fallbacks, misses and damaged rows, and then every cubin that nothing needs.
  void remove(const Contents& unwanted, const Damage& damage);
  /// Gives free pages back to the file system.
  void compact();

 private:
  std::unique_ptr<Connection> connection_;
};

}  // namespace tuned::cache
