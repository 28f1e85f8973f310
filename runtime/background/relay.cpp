#include "background/relay.hpp"

#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

#include "core/memory.hpp"

namespace tuned::internal::background {
namespace {

constexpr std::chrono::milliseconds kTick{50};
/// A program that stops calling must not keep others from timing.
constexpr double kLongestTurnS = 0.25;

}  // namespace

SliceResult Relay::hand_over(const Slice& slice, const std::function<void()>& meanwhile) {
  last_call_s_ = tuner_->clock()();
  meanwhile();
  std::unique_lock lock(mutex_);
  if (!timed_) {
    whole_ = device_->make_stopwatch();
    timed_ = device_->make_stopwatch();
  }
  result_.reset();
  failure_ = nullptr;
  offered_ = &slice;
  if (state_ == State::empty) state_ = State::offered;
  changed_.notify_all();

  double turn_ends_s = 0;
  while (true) {
    changed_.wait_for(lock, kTick);
    if (result_) break;
    if (!turn_) turn_ends_s = 0;
    if (turn_ && turn_ends_s == 0) turn_ends_s = steady_seconds() + kLongestTurnS;
    if (turn_ && steady_seconds() > turn_ends_s) turn_.reset();
    lock.unlock();
    try {
      meanwhile();
    } catch (...) {
      lock.lock();
      offered_ = queued_ = nullptr;
      turn_.reset();
      if (state_ == State::offered) state_ = State::empty;
      throw;
    }
    lock.lock();
    if (result_) break;
  }
  if (failure_) std::rethrow_exception(failure_);
  return *result_;
}

bool Relay::close() {
  constexpr double kPatienceS = 1;
  is_closed_ = true;
  for (const double end_s = steady_seconds() + kPatienceS; steady_seconds() < end_s; usleep(1000)) {
    const std::unique_lock lock(mutex_, std::try_to_lock);
    changed_.notify_all();
    if (lock) return true;
  }
  return false;
}

void Relay::try_to_carry(Stream stream, const tuned_allocator* allocator) noexcept {
  const std::unique_lock lock(mutex_, std::try_to_lock);
  if (!lock || is_closed_) return;
  last_call_s_ = tuner_->clock()();
  attempt([&] {
    if (state_ == State::offered && try_take_turn(stream)) queue(stream, allocator, kPartsOfMemory);
    collect();
  });
}

void Relay::attempt(const std::function<void()>& work) noexcept {
  try {
    work();
  } catch (...) {
    failure_ = std::current_exception();
    deliver({});
  }
}

void Relay::drive(Stream stream) {
  std::unique_lock lock(mutex_);
  last_call_s_ = tuner_->clock()();
  attempt([&] { collect(); });
  if (!changed_.wait_for(lock, kTick / 10, [&] { return state_ == State::offered; })) return;
  lock.unlock();
  const TimingLock turn(*device_, tuner_->settings(), TimingLock::Waiter::calibration);
  lock.lock();
  if (state_ != State::offered || is_closed_) return;
  attempt([&] { queue(stream, nullptr, 1); });
  device_->synchronize(stream);
  attempt([&] { collect(); });
}

bool Relay::try_take_turn(Stream stream) {
  const double now_s = tuner_->clock()();
  if (now_s < paid_until_s_ + offered_->expected_us / 1e6 / kShareOfTime) return false;
  if (device_->is_capturing(stream) || (offered_->loads && !may_load(stream))) return false;
  if (!offered_->is_timed) return true;
  try {
    turn_.emplace(*device_, tuner_->settings(), TimingLock::Waiter::slice);
  } catch (const Error&) {
    constexpr double kRetryS = 0.005;
    paid_until_s_ = now_s + kRetryS;
  }
  return turn_.has_value();
}

/// A program that always runs ahead of its GPU must be tuned too, so in the end one call waits for the work before it.
bool Relay::may_load(Stream stream) {
  constexpr int kMostBusyCalls = 64;
  constexpr double kLongestBusyS = 0.5;
  if (busy_calls_++ == 0) busy_since_s_ = tuner_->clock()();
  return device_->is_idle(stream) ||
         (busy_calls_ > kMostBusyCalls && tuner_->clock()() - busy_since_s_ > kLongestBusyS);
}

void Relay::queue(Stream stream, const tuned_allocator* allocator, int64_t parts_of_memory) {
  const std::unique_ptr<SideStream> side_stream = device_->open_side_stream();
  const std::function<bool()> never;
  const Interruptible uninterrupted(never);  // the program's callback must not run under the mutex
  queued_ = std::exchange(offered_, nullptr);
  queued_s_ = tuner_->clock()();
  expected_s_ = queued_->expected_us / 1e6;
  busy_calls_ = 0;
  if (flag_ == nullptr) flag_ = new_host_word(*device_);
  if (flag_ == nullptr) fail(ErrorCode::out_of_memory, "no host memory can be pinned");
  std::atomic_ref(*flag_).store(0);
  whole_->time(stream, 0, std::nullopt, [&] {
    try {
      queued_->queue({stream, allocator, device_->free_bytes() / parts_of_memory, *timed_, flag_});
    } catch (...) {
      failure_ = std::current_exception();
    }
  });
  state_ = State::queued;
}

void Relay::collect() {
  const std::optional<Stopwatch::Reading> whole = state_ == State::queued ? whole_->read() : std::nullopt;
  if (!whole) return;
  // Where the host's work on the slice kept the stream waiting, that is part of this time.
  const double cost_s = whole->time_us / 1e6;
  tuner_->counters().tuning_s += cost_s;
  paid_until_s_ = queued_s_ + std::max(cost_s - expected_s_, 0.0) / kShareOfTime;
  if (queued_ == nullptr) {
    state_ = offered_ != nullptr ? State::offered : State::empty;
    changed_.notify_all();
    return;
  }
  SliceResult result{.is_flagged = std::atomic_ref(*flag_) != 0};
  if (queued_->is_timed && !failure_) result.reading = timed_->read().value();
  deliver(result);
}

void Relay::deliver(const SliceResult& result) {
  result_ = result;
  offered_ = queued_ = nullptr;
  turn_.reset();
  state_ = State::empty;
  changed_.notify_all();
}

}  // namespace tuned::internal::background
