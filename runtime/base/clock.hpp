#pragma once

#include <chrono>
#include <functional>

namespace tuned::internal {

/// Seconds on a clock that never goes back.
using Clock = std::function<double()>;

inline double steady_seconds() {
  return std::chrono::duration<double>(std::chrono::steady_clock::now().time_since_epoch()).count();
}

}  // namespace tuned::internal
