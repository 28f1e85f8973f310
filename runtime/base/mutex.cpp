#include "base/mutex.hpp"

#include <pthread.h>
#include <unistd.h>

#include <memory>

namespace tuned::internal {

/// Every Mutex of the process, in a list.
class AllMutexes {
 public:
  static void add(Mutex& added) {
    // fork() calls the latest handlers first. So these come before those of SQLite's lock, which a holder may wait for.
    static const int registered [[maybe_unused]] = pthread_atfork(lock_all, unlock_all, unlock_in_child);
    const std::scoped_lock lock(list_mutex_);
    added.next_ = first_;
    if (first_ != nullptr) first_->previous_ = &added;
    first_ = &added;
  }

  static void remove(const Mutex& removed) {
    const std::scoped_lock lock(list_mutex_);
    (removed.previous_ != nullptr ? removed.previous_->next_ : first_) = removed.next_;
    if (removed.next_ != nullptr) removed.next_->previous_ = removed.previous_;
  }

 private:
  /// All or none, so that it needs no order among them.
  static void lock_all() {
    constexpr useconds_t kPauseUs = 20;
    while (true) {
      list_mutex_.lock();
      Mutex* busy = first_;
      while (busy != nullptr && (busy->at_fork_ != Mutex::AtFork::wait || busy->mutex_.try_lock())) busy = busy->next_;
      if (busy == nullptr) return;
      unlock_before(busy);
      usleep(kPauseUs);
    }
  }

  static void unlock_before(const Mutex* end) {
    for (Mutex* each = first_; each != end; each = each->next_) {
      if (each->at_fork_ == Mutex::AtFork::wait) each->unlock();
    }
    list_mutex_.unlock();
  }

  static void unlock_all() { unlock_before(nullptr); }

  static void unlock_in_child() {
    for (Mutex* each = first_; each != nullptr; each = each->next_) {
      if (each->at_fork_ == Mutex::AtFork::abandon) std::construct_at(&each->mutex_);
    }
    unlock_all();
  }

  static constinit inline std::mutex list_mutex_;
  static constinit inline Mutex* first_ = nullptr;
};

Mutex::Mutex(AtFork at_fork) : at_fork_(at_fork) { AllMutexes::add(*this); }

Mutex::~Mutex() { AllMutexes::remove(*this); }

}  // namespace tuned::internal
