#pragma once

#include <array>
#include <cstddef>

namespace tuned::emulator {

/// A function on a stack of its own, which runs only between resume() and suspend(). A switch makes no system call.
class Fiber {
 public:
  /// `body` never returns, and no exception leaves it.
  explicit Fiber(void (*body)());
  Fiber(const Fiber&) = delete;
  Fiber& operator=(const Fiber&) = delete;
  /// Abandons the body where it is, without unwinding.
  ~Fiber();

  void resume();
  /// Called by the body: returns from resume().
  void suspend();

 private:
  using Registers = std::array<void*, 5>;

  void (*body_)();
  std::byte* stack_;
  bool started_ = false;
  Registers inside_{};
  Registers outside_{};
};

}  // namespace tuned::emulator
