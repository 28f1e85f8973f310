// What a database holds, as the commands that read it see it.
#pragma once

#include <cstdint>
#include <map>
#include <set>
#include <span>
#include <string>
#include <tuple>
#include <vector>

#include "cache/record.hpp"
#include "options.hpp"
#include "select/devices.hpp"
#include "select/problems.hpp"
#include "settings/settings.hpp"

namespace tuned::internal::tuner {

/// The library's settings, for work on one database alone: none is shipped, and no variant is forced.
Settings settings_for(const Options& options);

/// It creates no file, and changes none but to undo a write that was interrupted.
cache::Contents read_database(const std::string& path, cache::Damage* damage = nullptr);
/// The same for the database of a command, which is empty if it is the library's and does not exist yet.
cache::Contents read_database(const Options& options, cache::Damage* damage = nullptr);

enum class State : std::uint8_t {
  fresh,
  stale,
  unknown,  ///< a user's own kernel, or a problem of a later release
};
inline constexpr std::string_view kUnknownProblem = "this tuner does not know the operation or the kind";
inline constexpr std::string_view kUnfinished = "its search in the background is unfinished (see tuner list)";

State state_of(const cache::Record& record);

/// The runs of records of one device and problem.
std::vector<std::span<const cache::Record>> by_problem(std::span<const cache::Record> records);
/// Of such a run, the one that a call would use: the first that is not stale, a provisional one last, or else the
/// current one. A user's kernel is taken to be as it was when it was last tuned.
const cache::Record& serving_record(std::span<const cache::Record> records);
/// Which records of such a problem serve only that release can tell, so none may be dropped.
bool is_of_later_release(const cache::Record& record);

/// A database, and what the flags select of it. It needs a GPU only if --device gives a number.
struct Catalog {
  explicit Catalog(const Options& options, cache::Damage* damage = nullptr);

  DeviceChoice devices;
  Selection selection;
  cache::Contents contents;
  std::vector<cache::Record> records;  ///< the serving ones, by device, type and size
};

/// Finds the cubins of contents that outlive it.
class CubinIndex {
 public:
  explicit CubinIndex(const cache::Contents& contents);

  /// Null if there is none.
  [[nodiscard]] const cache::Cubin* find(std::string_view key) const;
  /// Whether it has all that the record needs.
  [[nodiscard]] bool serves(const cache::Record& record) const;
  /// The latest major version of CUDA that made a cubin of these records or fallbacks; 0 if they have none.
  [[nodiscard]] int cuda_release(std::span<const cache::Record> records,
                                 std::span<const cache::Fallback> fallbacks = {}) const;

 private:
  std::map<std::string_view, const cache::Cubin*> by_key_;
};

/// "580, for CUDA 13".
std::string least_driver(int cuda_release);

/// What identifies a problem on a device.
using Place = std::tuple<cache::DeviceKey, std::string, std::string, cache::Extents>;
Place place_of(const cache::DeviceKey& device, const cache::ProblemKey& problem);
/// The places of the records that are not stale.
std::set<Place> covered_by(std::span<const cache::Record> records);

/// What to say when no record is selected.
std::string nothing_stored(const Options& options);
/// "merged into 'a.db': 3 records, 5 cubins".
void print_counts(std::string_view action, const std::string& path, const cache::Contents& rows,
                  const Options& options);

}  // namespace tuned::internal::tuner
