// The library's own threads, and what becomes of its state in a forked child.
#pragma once

#include <pthread.h>

#include <atomic>
#include <cstddef>
#include <memory>
#include <optional>

namespace tuned::internal {

/// Nothing if the system grants no thread. It blocks the program's signals, whose handlers do not expect it.
/// A stack of 0 bytes is the usual one.
std::optional<pthread_t> start_thread(void* (*run)(void*), void* argument, std::size_t stack_bytes = 0);
/// For a thread that nobody waits for.
bool start_detached_thread(void* (*run)(void*), void* argument);

/// Above 0, and higher in a forked child than in its parent. Cheap enough for the hot path.
int process_generation();

/// Whether this process was forked and has not called exec. Such a one usually ends by `_exit`, without exit handlers.
bool is_forked_child();

/// The one T of this process. It is never destroyed, since threads may use it during exit. A forked child abandons its
/// parent's, whose threads it lacks and whose locks may be held, and makes its own.
template <class T>
T& of_this_process() {
  struct Own {
    int generation = process_generation();
    T value{};
  };
  static std::atomic<Own*> current{nullptr};
  Own* existing = current;
  if (existing != nullptr && existing->generation == process_generation()) return existing->value;
  auto fresh = std::make_unique<Own>();
  return (current.compare_exchange_strong(existing, fresh.get()) ? fresh.release() : existing)->value;
}

}  // namespace tuned::internal
