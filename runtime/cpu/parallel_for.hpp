// Threads for host steps.
#pragma once

#include "base/numeric.hpp"

namespace tuned::internal::cpu {

/// How many of `processors` threads are worth waking for a job that would take one thread `time_us`.
int threads_for(double time_us, int processors);

/// A reference to a callable `void(int64_t index, int seat)`. Unlike std::function, it never allocates.
class LoopBody {
 public:
  template <class Body>
  LoopBody(const Body& body)
      : body_(&body),
        call_([](const void* erased, int64_t index, int seat) { (*static_cast<const Body*>(erased))(index, seat); }) {}

  void operator()(int64_t index, int seat) const { call_(body_, index, seat); }

 private:
  const void* body_;
  void (*call_)(const void*, int64_t, int);
};

/// Runs body(index, seat) for each index in [0, count), on the calling thread and at most `threads` - 1 of a pool.
/// Calls that run at the same time have different seats, in [0, threads), and all have the caller's rounding mode.
/// The caller never waits for a thread to become free, so any number of threads may call, also from a body, in the
/// child of a fork and at exit. Rethrows the first exception, after which indices may be left out.
void parallel_for(int64_t count, int threads, LoopBody body);

}  // namespace tuned::internal::cpu
