#pragma once

#include <sys/types.h>

#include <atomic>

#include "store/misses.hpp"
#include "store/store.hpp"

namespace tuned::internal {

/// Saves a runtime's misses while no call waits for it: now and then on a thread that all runtimes share, when it is
/// destroyed, and at a normal exit. They go to the writable database, and failing that to the log, if that is on.
/// It touches no device and no operation, since what they need may be gone by then.
class MissWriter {
 public:
  MissWriter(Misses& misses, Store& store, const Settings& settings);
  MissWriter(const MissWriter&) = delete;
  MissWriter& operator=(const MissWriter&) = delete;
  ~MissWriter();

  /// For each new miss. Until the first, there is no thread and no exit handler. A forked child saves nothing until it
  /// has a new miss, and never what its parent had counted.
  void start();

 private:
  struct Roster;
  static Roster& roster();
  static void keep_saving();
  static void save_at_exit();

  enum class Occasion : std::uint8_t { now_and_then, destruction, exit };
  void save(Occasion occasion) noexcept;

  Misses* misses_;
  Store* store_;
  const Settings* settings_;
  std::atomic<pid_t> started_by_ = 0;
};

}  // namespace tuned::internal
