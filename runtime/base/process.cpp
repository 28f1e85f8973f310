#include "base/process.hpp"

#include <csignal>

#include "base/text.hpp"
#include "base/text_file.hpp"

namespace tuned::internal {
namespace {

constinit std::atomic<int> generation{1};
[[maybe_unused]] const int kCountsForks = pthread_atfork(nullptr, nullptr, [] { ++generation; });

/// Linux's PF_FORKNOEXEC, in the seventh field after the program's name.
bool was_loaded_after_fork() {
  constexpr std::size_t kFlagsField = 7;
  constexpr std::int64_t kForkedWithoutExec = 0x40;
  const std::string status = read_system_file("/proc/self/stat");
  const auto fields = split(std::string_view(status).substr(status.rfind(')') + 1), ' ');
  return fields.size() > kFlagsField && (leading_number(fields[kFlagsField]).value_or(0) & kForkedWithoutExec) != 0;
}

}  // namespace

std::optional<pthread_t> start_thread(void* (*run)(void*), void* argument, std::size_t stack_bytes) {
  sigset_t blocked;
  sigset_t before;
  sigfillset(&blocked);
  for (const int fault : {SIGSEGV, SIGBUS, SIGFPE, SIGILL}) sigdelset(&blocked, fault);
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  if (stack_bytes != 0) pthread_attr_setstacksize(&attributes, stack_bytes);

  pthread_t thread{};
  pthread_sigmask(SIG_BLOCK, &blocked, &before);
  const bool started = pthread_create(&thread, &attributes, run, argument) == 0;
  pthread_sigmask(SIG_SETMASK, &before, nullptr);
  pthread_attr_destroy(&attributes);
  return started ? std::optional(thread) : std::nullopt;
}

bool start_detached_thread(void* (*run)(void*), void* argument) {
  const std::optional<pthread_t> thread = start_thread(run, argument);
  if (thread) pthread_detach(*thread);
  return thread.has_value();
}

int process_generation() { return generation.load(std::memory_order_relaxed); }

bool is_forked_child() { return process_generation() > 1 || was_loaded_after_fork(); }

}  // namespace tuned::internal
