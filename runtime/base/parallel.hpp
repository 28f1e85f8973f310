#pragma once

#include <cstddef>
#include <functional>

#include "base/resources.hpp"

namespace tuned::internal {

/// How many jobs run_in_parallel() runs at once when it may use so many threads.
int parallel_jobs(int threads);

/// Runs job(0) to job(count - 1), starting them in order, on new threads with stacks large enough for a compiler.
/// The threads have ended when it returns, so none is left at exit. The calling thread does `meanwhile` instead of
/// waiting idly. Rethrows the first exception. After an interrupt no job starts.
void run_in_parallel(
    std::size_t count, const std::function<void(std::size_t)>& job, int threads = available_cores(),
    const std::function<void()>& meanwhile = [] {});

}  // namespace tuned::internal
