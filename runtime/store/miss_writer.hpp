#pragma once

#include <atomic>
#include <cstdint>

#include "base/chore.hpp"
#include "store/misses.hpp"
#include "store/store.hpp"

namespace tuned::internal {

/// Saves a runtime's misses while no call waits for it: now and then as a chore, when it is destroyed, and at a normal
/// exit. They go to the writable database, and failing that to the log, if that is on.
/// It touches no device and no operation, since what they need may be gone by then.
class MissWriter {
 public:
  MissWriter(Misses& misses, Store& store, const Settings& settings);
  MissWriter(const MissWriter&) = delete;
  MissWriter& operator=(const MissWriter&) = delete;
  ~MissWriter();

  /// Where a problem that is about to run untuned counts its calls. A forked child saves nothing until it asks for
  /// one, and never what its parent had counted. It may end without notice, so it saves a new miss at once.
  std::shared_ptr<CallCounter> counter(const Problem& problem, const Device& device);

 private:
  enum class Occasion : std::uint8_t { now_and_then, at_once, exit };

  void start_in_this_process();
  void tick();
  /// The caller holds the mutex.
  void save(Occasion occasion) noexcept;

  Misses* misses_;
  Store* store_;
  const Settings* settings_;
  std::atomic<int> started_in_{0};  ///< a process_generation()
  std::atomic<bool> saves_at_once_{false};
  std::atomic<bool> has_news_{false};

  Mutex mutex_;  ///< held while saving
  double started_s_ = 0;
  double waited_s_ = 0;  ///< by calls
  int pause_ticks_ = 1;
  int idle_ticks_ = 0;
  Chore chore_;
};

}  // namespace tuned::internal
