#include "cpu/parallel_for.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"

#include <algorithm>
#include <atomic>
#include <cfenv>
#include <condition_variable>
#include <exception>
#include <mutex>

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
    while (threads_ < job.seats - 1 && add_thread()) ++threads_;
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
  bool add_thread() {
    return start_detached_thread([](void* pool) -> void* { static_cast<Pool*>(pool)->serve(); }, this);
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
      for (int64_t index = job.next_index++; index < job.count; index = job.next_index++) {
        job.body(index, seat);
        check_interrupt();
      }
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

}  // namespace

int threads_for(double time_us, int processors) {
  return static_cast<int>(std::max(std::min<double>(time_us / kLeastShareUs, processors), 1.0));
}

void parallel_for(int64_t count, int threads, LoopBody body) {
  if (count <= 1 || threads <= 1) {
    for (int64_t index = 0; index < count; ++index) {
      if (index != 0) check_interrupt();
      body(index, 0);
    }
    return;
  }
  Job job{count, static_cast<int>(std::min<int64_t>(threads, count)), body};
  std::fegetenv(&job.environment);
  of_this_process<Pool>().run(job);
  if (job.failure) std::rethrow_exception(job.failure);
}

}  // namespace tuned::internal::cpu
