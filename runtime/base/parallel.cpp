#include "base/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "base/error.hpp"

namespace tuned::internal {
namespace {

constexpr std::size_t kStackBytes = std::size_t{64} << 20;
constexpr int kMostJobs = 16;  // NVRTC gains little from more

struct Queue {
  std::size_t count;
  const std::function<void(std::size_t)>* job;
  std::atomic<std::size_t> next{0};
  std::once_flag failed{};
  std::exception_ptr failure{};

  template <class Work>
  void attempt(const Work& work) {
    try {
      work();
    } catch (...) {
      std::call_once(failed, [&] { failure = std::current_exception(); });
    }
  }
};

void* drain(void* opaque) {
  Queue& queue = *static_cast<Queue*>(opaque);
  for (std::size_t index = queue.next++; index < queue.count; index = queue.next++) {
    queue.attempt([&] { (*queue.job)(index); });
  }
  return nullptr;
}

/// As many of the wanted threads as the system grants.
std::vector<pthread_t> start_draining(Queue& queue, std::size_t wanted) {
  std::vector<pthread_t> threads;
  threads.reserve(wanted);
  const SignalsBlocked blocked;
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  for (pthread_t thread{}; threads.size() < wanted && pthread_create(&thread, &attributes, drain, &queue) == 0;) {
    threads.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  return threads;
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(CPU_COUNT(&cores), 1) : 1;
}

int parallel_jobs() { return std::min(available_cores(), kMostJobs); }

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job,
                     const std::function<void()>& meanwhile) {
  Queue queue{count, &job};
  const std::vector<pthread_t> threads = start_draining(queue, std::min<std::size_t>(count, parallel_jobs()));
  queue.attempt(meanwhile);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);

  if (queue.next < count) fail(ErrorCode::out_of_memory, "no thread could be started");
  if (queue.failure) std::rethrow_exception(queue.failure);
}

SignalsBlocked::SignalsBlocked() {
  sigset_t blocked;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_sigmask(SIG_BLOCK, &blocked, &before_);
}

SignalsBlocked::~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

}  // namespace tuned::internal
