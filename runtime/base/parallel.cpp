#include "base/parallel.hpp"

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <exception>
#include <mutex>
#include <vector>

#include "base/error.hpp"
#include "base/interrupt.hpp"
#include "base/process.hpp"

namespace tuned::internal {
namespace {

constexpr std::size_t kStackBytes = std::size_t{64} << 20;
constexpr int kMostJobs = 16;  // NVRTC gains little from more

class Queue {
 public:
  Queue(std::size_t count, const std::function<void(std::size_t)>& job) : count_(count), job_(&job) {}

  static void* drain(void* opaque) {
    Queue& queue = *static_cast<Queue*>(opaque);
    for (std::size_t index = queue.next_++; index < queue.count_; index = queue.next_++) {
      queue.attempt([&] { (*queue.job_)(index); });
    }
    const std::scoped_lock lock(queue.mutex_);
    queue.is_drained_ = true;
    queue.drained_.notify_one();
    return nullptr;
  }

  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (const Error& error) {
      if (error.code() == ErrorCode::interrupted) next_ = count_;
      note_failure();
    } catch (...) {
      note_failure();
    }
  }

  /// Until there is no job left to start.
  void wait() {
    while (next_ < count_) {
      attempt(check_interrupt);
      std::unique_lock lock(mutex_);
      drained_.wait_for(lock, std::chrono::milliseconds(50), [&] { return is_drained_; });
    }
  }

  void rethrow() const {
    if (failure_) std::rethrow_exception(failure_);
  }

 private:
  void note_failure() {
    const std::scoped_lock lock(mutex_);
    if (!failure_) failure_ = std::current_exception();
  }

  std::size_t count_;
  const std::function<void(std::size_t)>* job_;
  std::atomic<std::size_t> next_{0};
  std::mutex mutex_;
  std::condition_variable drained_;
  bool is_drained_ = false;
  std::exception_ptr failure_;
};

}  // namespace

int parallel_jobs(int threads) { return std::min(threads, kMostJobs); }

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job, int threads,
                     const std::function<void()>& meanwhile) {
  Queue queue(count, job);
  const std::size_t wanted = std::min<std::size_t>(count, parallel_jobs(threads));
  std::vector<pthread_t> started;
  started.reserve(wanted);
  while (started.size() < wanted) {
    const std::optional<pthread_t> thread = start_thread(Queue::drain, &queue, kStackBytes);
    if (!thread) break;
    started.push_back(*thread);
  }
  if (count != 0 && started.empty()) fail(ErrorCode::out_of_memory, "no thread could be started");
  queue.attempt(meanwhile);
  queue.wait();
  for (const pthread_t thread : started) pthread_join(thread, nullptr);
  queue.rethrow();
}

}  // namespace tuned::internal
