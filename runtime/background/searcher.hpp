#pragma once

#include <pthread.h>

#include <atomic>
#include <functional>
#include <mutex>
#include <optional>

#include "background/backlog.hpp"
#include "background/courier.hpp"
#include "base/chore.hpp"

namespace tuned::internal::background {

/// What background tuning needs of dispatch.
struct Hooks {
  /// The problem's calls should look for their plan again.
  std::function<void(const Problem&, const Device&)> on_change;
  std::function<bool(const Problem&, const Device&)> has_neighbour;
};

/// Works off one device's backlog, on a thread that lives while there is something to do and calls keep coming.
/// That thread compiles and uses the databases, and never touches the device. Thread-safe.
class Searcher {
 public:
  Searcher(Tuner& tuner, Device& device, Hooks hooks);
  Searcher(const Searcher&) = delete;
  Searcher& operator=(const Searcher&) = delete;
  ~Searcher();

  [[nodiscard]] const Device& device() const { return *device_; }
  Backlog& backlog() { return backlog_; }
  Relay& relay() { return relay_; }

  void count_call(Usage& usage) noexcept {
    if (++usage.calls >= usage.due_calls && !is_awake_) wake();
  }
  /// Carries slices on this thread, without a limit to their share, until all that is pending has been searched.
  void finish();

 private:
  class Turn;

  /// False if the system grants no thread.
  bool wake() noexcept;
  /// For good. False if the thread cannot end.
  bool close() noexcept;
  /// Waits for the kernels that are being compiled, and for the progress to be stored.
  void join() noexcept;
  void work() noexcept;
  /// False if there was nothing to do.
  bool load_awaited_plans();
  bool search_most_used();
  /// False if it gave way to other work.
  bool search(const Request& request);
  bool is_done(const Problem& problem);
  /// Throws `interrupted` if the thread should end.
  void check_for_end();
  [[nodiscard]] int threads() const;

  Tuner* tuner_;
  Device* device_;
  Hooks hooks_;
  Backlog backlog_;
  Relay relay_;
  /// The thread ends, and stores its progress, if no call has come for so long. It grows until it spans the pauses.
  double patience_s_ = 10;

  std::atomic<bool> is_awake_{false};
  std::atomic<bool> is_stopped_{false};
  std::atomic<int> finishers_{0};
  std::mutex thread_mutex_;
  std::optional<pthread_t> thread_;
  Chore stop_at_exit_;
};

}  // namespace tuned::internal::background
