#include "emulator/fiber.hpp"

#include <sanitizer/asan_interface.h>
#include <sys/mman.h>
#include <ucontext.h>

#include <new>

namespace tuned::emulator {
namespace {

constexpr std::size_t kStackBytes = std::size_t{512} << 10;
constexpr std::size_t kGuardBytes = std::size_t{64} << 10;

/// The built-in jump may not share a function with its target.
[[noreturn, gnu::noinline]] void jump(void** registers) { __builtin_longjmp(registers, 1); }

std::byte* map_stack() {
  void* stack = mmap(nullptr, kStackBytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
  if (stack == MAP_FAILED || mprotect(stack, kGuardBytes, PROT_NONE) != 0) throw std::bad_alloc();
  return static_cast<std::byte*>(stack);
}

[[gnu::noinline]] void enter(void (*body)(), std::byte* stack) {
  ucontext_t context;
  getcontext(&context);
  context.uc_stack = {.ss_sp = stack, .ss_flags = 0, .ss_size = kStackBytes};
  context.uc_link = nullptr;
  makecontext(&context, body, 0);
  setcontext(&context);
}

}  // namespace

Fiber::Fiber(void (*body)()) : body_(body), stack_(map_stack()) {}

Fiber::~Fiber() {
  __asan_unpoison_memory_region(stack_, kStackBytes);
  munmap(stack_, kStackBytes);
}

void Fiber::resume() {
  if (__builtin_setjmp(outside_.data()) != 0) return;
  if (started_) jump(inside_.data());
  started_ = true;
  enter(body_, stack_);
}

void Fiber::suspend() {
  if (__builtin_setjmp(inside_.data()) == 0) jump(outside_.data());
}

}  // namespace tuned::emulator
