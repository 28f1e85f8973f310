#pragma once

#include <csignal>
#include <cstddef>
#include <functional>

namespace tuned::internal {

/// The cores that this process may run on.
int available_cores();

/// How many jobs run_in_parallel() runs at once.
int parallel_jobs();

/// Runs job(0) to job(count - 1), starting them in order, on new threads with stacks large enough for a compiler.
/// The threads have ended when it returns, so none is left at exit. The calling thread does `meanwhile` instead of
/// waiting idly. Rethrows the first exception.
void run_in_parallel(
    std::size_t count, const std::function<void(std::size_t)>& job, const std::function<void()>& meanwhile = [] {});

/// The threads that are started while it lives block the program's signals, whose handlers do not expect them.
class SignalsBlocked {
 public:
  SignalsBlocked();
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked();

 private:
  sigset_t before_{};
};

}  // namespace tuned::internal
