#include "core/parallel.hpp"

#include <pthread.h>
#include <sched.h>

#include <algorithm>
#include <atomic>
#include <exception>
#include <mutex>
#include <vector>

#include "core/error.hpp"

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
};

void* drain(void* opaque) {
  Queue& queue = *static_cast<Queue*>(opaque);
  for (std::size_t index = queue.next++; index < queue.count; index = queue.next++) {
    try {
      (*queue.job)(index);
    } catch (...) {
      std::call_once(queue.failed, [&] { queue.failure = std::current_exception(); });
    }
  }
  return nullptr;
}

}  // namespace

int available_cores() {
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::max(CPU_COUNT(&cores), 1) : 1;
}

int parallel_jobs() { return std::min(available_cores(), kMostJobs); }

void run_in_parallel(std::size_t count, const std::function<void(std::size_t)>& job) {
  Queue queue{count, &job};
  const std::size_t wanted = std::min(count, static_cast<std::size_t>(parallel_jobs()));
  std::vector<pthread_t> threads;
  threads.reserve(wanted);

  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, kStackBytes);
  for (pthread_t thread{}; threads.size() < wanted && pthread_create(&thread, &attributes, drain, &queue) == 0;) {
    threads.push_back(thread);
  }
  pthread_attr_destroy(&attributes);
  for (const pthread_t thread : threads) pthread_join(thread, nullptr);

  if (queue.next < count) fail(ErrorCode::out_of_memory, "no thread could be started");
  if (queue.failure) std::rethrow_exception(queue.failure);
}

}  // namespace tuned::internal
