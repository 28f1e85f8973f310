#pragma once

#include <cstdint>
#include <mutex>

namespace tuned::internal {

/// A mutex that the child of a fork never finds held by a thread that it does not have.
class Mutex {
 public:
  enum class AtFork : std::uint8_t {
    wait,     ///< fork() waits for the holder, so what it guards is whole in the child; for brief holds
    abandon,  ///< the child finds it free; for one that guards no data
  };

  explicit Mutex(AtFork at_fork = AtFork::wait);
  Mutex(const Mutex&) = delete;
  Mutex& operator=(const Mutex&) = delete;
  ~Mutex();

  void lock() { mutex_.lock(); }
  bool try_lock() { return mutex_.try_lock(); }
  void unlock() { mutex_.unlock(); }

 private:
  friend class AllMutexes;

  std::mutex mutex_;
  AtFork at_fork_;
  Mutex* previous_ = nullptr;
  Mutex* next_ = nullptr;
};

}  // namespace tuned::internal
