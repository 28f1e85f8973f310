#include "base/chore.hpp"

#include <unistd.h>

#include <cstdlib>
#include <mutex>
#include <set>

#include "base/mutex.hpp"
#include "base/process.hpp"

namespace tuned::internal {

class AllChores {
 public:
  static AllChores& instance() {
    static auto& all = *new AllChores;  // leaked, since the thread may wake while the process exits
    return all;
  }

  void add(Chore& chore) {
    const std::scoped_lock lock(mutex_);
    chores_.insert(&chore);
  }

  void remove(Chore& chore) {
    const std::scoped_lock lock(mutex_);
    chores_.erase(&chore);
  }

  void start_ticking() noexcept {
    if (thread_in_.exchange(process_generation()) == process_generation()) return;
    if (!has_exit_handler_.exchange(true)) std::atexit([] { instance().run(Chore::Occasion::exit); });
    const auto tick = [](void*) -> void* {
      while (true) {
        sleep(1);
        instance().run(Chore::Occasion::tick);
      }
    };
    if (!start_detached_thread(tick, nullptr)) thread_in_ = 0;
  }

 private:
  void run(Chore::Occasion occasion) {
    const std::scoped_lock lock(mutex_);
    if (is_exiting_) return;
    is_exiting_ = occasion == Chore::Occasion::exit;
    for (Chore* chore : chores_) {
      // It falls asleep first, so that a wake() during the work is not lost.
      if (chore->awake_in_.exchange(0) == process_generation() && chore->work_(occasion)) {
        chore->awake_in_ = process_generation();
      }
    }
  }

  Mutex mutex_;  ///< held while a chore runs
  std::set<Chore*> chores_;
  bool is_exiting_ = false;
  std::atomic<int> thread_in_{0};
  std::atomic<bool> has_exit_handler_{false};
};

Chore::Chore(Work work) : work_(std::move(work)) { AllChores::instance().add(*this); }

Chore::~Chore() { AllChores::instance().remove(*this); }

void Chore::wake() noexcept {
  if (awake_in_ == process_generation()) return;
  awake_in_ = process_generation();
  AllChores::instance().start_ticking();
}

}  // namespace tuned::internal
