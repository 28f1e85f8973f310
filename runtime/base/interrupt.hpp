#pragma once

#include <functional>

namespace tuned::internal {

/// While it lives, its thread's work may be abandoned at any check_interrupt(). So it spans no write to a caller's
/// data.
class Interruptible {
 public:
  /// `is_asked` may be null, and outlives the object.
  explicit Interruptible(const std::function<bool()>& is_asked);
  Interruptible(const Interruptible&) = delete;
  Interruptible& operator=(const Interruptible&) = delete;
  ~Interruptible();

 private:
  friend void check_interrupt();

  const std::function<bool()>* is_asked_;
  Interruptible* outer_;
  double next_question_s_;
};

/// Throws `interrupted` if this thread is interruptible, and the program wants it stopped. The program is asked twenty
/// times a second at most, and not at all by work that is briefer than that.
void check_interrupt();

}  // namespace tuned::internal
