#include "base/interrupt.hpp"

#include <utility>

#include "base/clock.hpp"
#include "base/error.hpp"

namespace tuned::internal {
namespace {

constexpr double kBetweenQuestionsS = 0.05;

thread_local Interruptible* innermost = nullptr;

}  // namespace

Interruptible::Interruptible(const std::function<bool()>& is_asked)
    : is_asked_(&is_asked),
      outer_(std::exchange(innermost, this)),
      next_question_s_(steady_seconds() + kBetweenQuestionsS) {}

Interruptible::~Interruptible() { innermost = outer_; }

void check_interrupt() {
  Interruptible* const scope = innermost;
  if (scope == nullptr || !*scope->is_asked_ || steady_seconds() < scope->next_question_s_) return;
  if ((*scope->is_asked_)()) fail(ErrorCode::interrupted, "the call was interrupted");
  scope->next_question_s_ = steady_seconds() + kBetweenQuestionsS;
}

}  // namespace tuned::internal
