#include "cpu/parallel_for.hpp"

#include <pthread.h>

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <exception>
#include <memory>
#include <mutex>

#include "base/parallel.hpp"

namespace tuned::internal::cpu {
namespace {

/// Several times what it costs to wake a sleeping thread.
constexpr double kLeastShareUs = 60;

/// One parallel_for(), on its caller's stack. The pool's mutex guards the fields after `environment`.
struct Job {
  int64_t count;
  int seats;
  LoopBody body;
  std::atomic<int64_t> next_index{0};
  std::fenv_t environment{};
  int next_seat = 1;  ///< the caller has seat 0
  int helpers = 0;    ///< threads of the pool that are inside the job
  std::exception_ptr failure{};
  Job* next = nullptr;

  [[nodiscard]] bool wants_help() const { return next_seat < seats && next_index < count; }
};

/// Its threads sleep between jobs. Neither they nor the pool ever end, so there is no order to keep at exit.
class Pool {
 public:
  void run(Job& job) {
    std::unique_lock lock(mutex_);
    while (threads_ < job.seats - 1 && start_thread()) ++threads_;
    job.next = jobs_;
    jobs_ = &job;
    lock.unlock();
    for (int seat = 1; seat < job.seats; ++seat) posted_.notify_one();

    work_on(job, 0);

    lock.lock();
    Job** link = &jobs_;
    while (*link != &job) link = &(*link)->next;
    *link = job.next;
    left_.wait(lock, [&] { return job.helpers == 0; });
  }

 private:
  bool start_thread() {
    const SignalsBlocked blocked;
    pthread_t thread{};
    const auto enter = [](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); };
    const bool started = pthread_create(&thread, nullptr, enter, this) == 0;
    if (started) pthread_detach(thread);
    return started;
  }

  [[noreturn]] void serve() {
    std::unique_lock lock(mutex_);
    while (true) {
      Job* job = jobs_;
      while (job != nullptr && !job->wants_help()) job = job->next;
      if (job == nullptr) {
        posted_.wait(lock);
        continue;
      }
      const int seat = job->next_seat++;
      ++job->helpers;
      lock.unlock();
      std::fesetenv(&job->environment);
      work_on(*job, seat);
      lock.lock();
      if (--job->helpers == 0) left_.notify_all();
    }
  }

  void work_on(Job& job, int seat) {
    try {
      for (int64_t index = job.next_index++; index < job.count; index = job.next_index++) job.body(index, seat);
    } catch (...) {
      job.next_index = job.count;
      const std::scoped_lock lock(mutex_);
      if (!job.failure) job.failure = std::current_exception();
    }
  }

  std::mutex mutex_;
  std::condition_variable posted_;
  std::condition_variable left_;
  Job* jobs_ = nullptr;
  int threads_ = 0;
};

/// The child of a fork has none of the threads, and the mutex may be held: it abandons the pool and makes its own.
Pool& pool() {
  static std::atomic<Pool*> current{nullptr};
  static std::once_flag registered;
  std::call_once(registered, [] { pthread_atfork(nullptr, nullptr, [] { current = nullptr; }); });

  Pool* existing = current;
  if (existing != nullptr) return *existing;
  auto fresh = std::make_unique<Pool>();
  return current.compare_exchange_strong(existing, fresh.get()) ? *fresh.release() : *existing;
}

}  // namespace

int threads_for(double time_us, int processors) {
  return static_cast<int>(std::max(std::min<double>(time_us / kLeastShareUs, processors), 1.0));
}

void parallel_for(int64_t count, int threads, LoopBody body) {
  if (count <= 1 || threads <= 1) {
    for (int64_t index = 0; index < count; ++index) body(index, 0);
    return;
  }
  Job job{count, static_cast<int>(std::min<int64_t>(threads, count)), body};
  std::fegetenv(&job.environment);
  pool().run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace tuned::internal::cpu
