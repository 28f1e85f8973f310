#include "cuda/nvrtc_guard.hpp"

#include <pthread.h>
#include <unistd.h>

#include <atomic>
#include <cstdlib>

#include "base/error.hpp"

namespace tuned::internal::cuda {
namespace {

// A stay is counted before it looks at `is_exiting`, and exit sets that before it looks at the count.
constinit std::atomic<int> stays{0};
constinit std::atomic<bool> is_exiting{false};
constinit std::atomic<bool> is_torn{false};

[[maybe_unused]] const int kTearsAtFork = pthread_atfork(nullptr, nullptr, [] {
  if (stays.exchange(0) != 0) is_torn = true;
});

void wait_for_stays() {
  constexpr useconds_t kPauseUs = 1000;
  is_exiting = true;
  while (stays != 0) usleep(kPauseUs);
}

}  // namespace

CompilerUse::CompilerUse() {
  if (is_torn) fail(ErrorCode::compile_error, "NVRTC cannot be used in a process that was forked during a compile");
  ++stays;
  if (!is_exiting) return;
  --stays;
  // Not a compile_error, which a search would store as the candidate's fault.
  fail(ErrorCode::device_error, "no kernel can be compiled while the process exits");
}

CompilerUse::~CompilerUse() { --stays; }

void CompilerUse::guard_exit() { std::atexit(wait_for_stays); }

}  // namespace tuned::internal::cuda
