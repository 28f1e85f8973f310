#pragma once

#include <deque>
#include <map>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/mutex.hpp"
#include "core/device.hpp"
#include "core/problem.hpp"
#include "settings/settings.hpp"
#include "store/guarded_database.hpp"

namespace tuned::internal {

/// A record, and where it was found.
struct Stored {
  cache::Record record;
  tuned_origin origin = TUNED_ORIGIN_DATABASE;
  std::string path;
  bool fresh = false;
  bool is_tuned = false;  ///< fresh, and not provisional unless the mode makes do with that
};

/// All that a runtime knows, in this order: its own searches, the writable database, the shipped ones. Thread-safe.
/// Its only errors are an unreadable shipped file in strict mode, and a fault of a vital database.
class Store {
 public:
  /// Whether a failed write is warned of. What may happen at exit must not call the program's log.
  enum class Faults : std::uint8_t { reported, ignored };

  Store(const Settings& settings, const Clock& clock);

  /// The device's description, with the rates of the first database that has a probe of its model.
  const DeviceInfo& probed_info(const Device& device);

  /// Of exactly this problem: a record that counts as tuned, else a fresh one; and a complete one before any other.
  std::optional<Stored> find(const Problem& problem, const DeviceInfo& device);
  /// Winners of the problem's kind, of the few nearest problems in each database.
  std::vector<cache::Winner> winners(const Problem& problem, const DeviceInfo& device, const cache::ExtentRange& range);
  std::vector<cache::Winner> winners_of_architecture(const Problem& problem, const DeviceInfo& device);

  void add(const cache::Record& record, std::span<const cache::Cubin> cubins, Faults faults = Faults::reported,
           const cache::Record* absorbed = nullptr);
  /// False if nothing is writable now, which it does not warn of.
  bool add_misses(std::span<const cache::Miss> misses, std::optional<int> patience_ms);

  [[nodiscard]] bool serves_cubins() const { return serves_cubins_; }
  std::optional<std::string> cubin(const std::string& key);
  /// The driver refused a stored cubin, which is served no more, and is to be replaced.
  void distrust_cubin(const std::string& key);
  bool distrusts_a_cubin();
  /// Whether a cubin could be written, and no database holds it yet.
  bool wants_cubin(const std::string& key);
  void add_cubins(std::span<const cache::Cubin> cubins, Faults faults = Faults::reported);

 private:
  void write(Faults faults, const std::function<void(cache::Database&)>& work);
  /// Nothing if that is not known yet.
  std::optional<bool> holds_cubin(const std::string& key);
  void note_cubin(const std::string& key, bool held);

  std::deque<GuardedDatabase> databases_;
  GuardedDatabase* writable_ = nullptr;
  bool serves_cubins_;
  bool takes_provisional_;

  Mutex mutex_;
  std::map<std::string, bool> held_cubins_;
  std::map<uint64_t, DeviceInfo> probed_;  ///< by Device::id()
};

}  // namespace tuned::internal
