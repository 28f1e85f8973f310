#pragma once

#include <atomic>
#include <cstdint>
#include <functional>

namespace tuned::internal {

/// Housekeeping that no call waits for. All chores share one thread, which starts when the first is woken. Neither a
/// fork nor an exit happens in the middle of a chore, and a forked child finds all of them asleep.
class Chore {
 public:
  enum class Occasion : std::uint8_t { tick, exit };
  /// Says whether to stay awake. It must not throw, nor make or destroy a chore.
  using Work = std::function<bool(Occasion)>;

  explicit Chore(Work work);
  Chore(const Chore&) = delete;
  Chore& operator=(const Chore&) = delete;
  /// Waits if the work is running.
  ~Chore();

  /// From now on the work is done once a second, and at a normal exit. It never waits, and seldom does more than a
  /// load.
  void wake() noexcept;

 private:
  friend class AllChores;

  Work work_;
  std::atomic<int> awake_in_{0};  ///< a process_generation(), or 0
};

}  // namespace tuned::internal
