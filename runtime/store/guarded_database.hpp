#pragma once

#include <tuned/tuned.h>

#include <functional>
#include <memory>
#include <optional>
#include <string>

#include "base/mutex.hpp"
#include "cache/database.hpp"
#include "settings/clock.hpp"
#include "settings/log.hpp"

namespace tuned::internal {

/// One database as a runtime uses it: opened at first need, created at the first write, and left alone after a fault,
/// of which it warns once. A damaged row only ends the writing, and another's lock only brings a pause. Thread-safe.
class GuardedDatabase {
 public:
  static constexpr double kPauseS = 30;

  /// `origin` is that of the choices found here. A `vital` one throws database_error at every fault.
  GuardedDatabase(const std::string& path, tuned_origin origin, LogSink log, Clock clock, bool vital = false);

  [[nodiscard]] const std::string& path() const { return path_; }
  [[nodiscard]] tuned_origin origin() const { return origin_; }

  /// These skip the work if they cannot do it.
  void read(const std::function<void(const cache::Database&)>& work);
  void write(const std::function<void(cache::Database&)>& work);
  /// For what can wait: a fault is neither reported nor remembered. Says whether the work was done.
  bool try_write(const std::function<void(cache::Database&)>& work);
  /// Why nothing more is written.
  std::optional<std::string> write_fault();

 private:
  struct Fault {
    std::string what;
    double until_s = 0;
  };

  cache::Database* open_to_read();
  cache::Database& open_to_write();
  void note(const cache::DatabaseError& error, bool of_reading);
  [[nodiscard]] bool holds(const Fault& fault) const { return !fault.what.empty() && clock_() < fault.until_s; }

  std::string path_;
  tuned_origin origin_;
  LogSink log_;
  Clock clock_;
  bool vital_;

  Mutex mutex_;
  std::unique_ptr<cache::Database> database_;  ///< never replaced once it is open
  Fault read_fault_;
  Fault write_fault_;
  bool warned_ = false;
};

}  // namespace tuned::internal
