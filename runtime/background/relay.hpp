#pragma once

#include <atomic>
#include <condition_variable>
#include <exception>
#include <functional>
#include <memory>
#include <mutex>
#include <optional>

#include "tuning/timing_lock.hpp"
#include "tuning/tuner.hpp"

namespace tuned::internal::background {

/// What a call lends to a slice.
struct Ride {
  Stream stream;
  const tuned_allocator* allocator;  ///< or null
  int64_t quota_bytes;
  Stopwatch& stopwatch;
  uint32_t* flag;  ///< for Fixture::flag_faults
};

/// A short piece of a search that needs the device. It leaves nothing behind but loaded kernels.
struct Slice {
  std::function<void(const Ride&)> queue;
  double expected_us = 0;
  bool is_timed = false;  ///< it uses the stopwatch
  bool loads = false;     ///< code, for which the driver waits until the GPU is idle
};

struct SliceResult {
  Stopwatch::Reading reading{};
  bool is_flagged = false;
};

/// Takes one slice at a time from the thread that searches to the program's calls, and its result back. One call queues
/// it on its own stream, which keeps the program's work out of the time, and a later call reads the result.
class Relay {
 public:
  /// Of the time, and of the memory that is free.
  static constexpr double kShareOfTime = 0.08;
  static constexpr int64_t kPartsOfMemory = 4;

  Relay(Tuner& tuner, Device& device) : tuner_(&tuner), device_(&device), paid_until_s_(tuner.clock()()) {}

  /// For the thread that searches. While it waits, it calls `meanwhile` now and then, which may throw to withdraw the
  /// slice. It also throws what the slice threw.
  SliceResult hand_over(const Slice& slice, const std::function<void()>& meanwhile);
  /// No slice is queued from now on, and that thread calls `meanwhile` at once. False if a call does not come out of
  /// its slice, as when the program's allocator waits for an interpreter that has ended.
  bool close();

  /// For the program's calls. It never waits, and takes one load if there is nothing to do.
  void carry(Stream stream, const tuned_allocator* allocator) noexcept {
    if (state_ != State::empty) try_to_carry(stream, allocator);
  }
  /// For a thread that has nothing else to do: it waits briefly for a slice, and sees it through whatever it costs.
  void drive(Stream stream);
  /// How long the slice has been waiting without any call coming by.
  [[nodiscard]] double idle_s() const { return tuner_->clock()() - last_call_s_; }

 private:
  enum class State : std::uint8_t { empty, offered, queued };

  void try_to_carry(Stream stream, const tuned_allocator* allocator) noexcept;

  // The caller of these holds the mutex.
  /// An error goes to the thread that searches.
  void attempt(const std::function<void()>& work) noexcept;
  bool try_take_turn(Stream stream);
  bool may_load(Stream stream);
  void queue(Stream stream, const tuned_allocator* allocator, int64_t parts_of_memory);
  void collect();
  void deliver(const SliceResult& result);

  Tuner* tuner_;
  Device* device_;
  std::atomic<State> state_{State::empty};
  std::atomic<bool> is_closed_{false};
  std::atomic<double> last_call_s_{0};

  std::mutex mutex_;
  std::condition_variable changed_;
  const Slice* offered_ = nullptr;
  const Slice* queued_ = nullptr;  ///< null in the state `queued` if it was withdrawn
  std::optional<SliceResult> result_;
  std::exception_ptr failure_;

  std::unique_ptr<Stopwatch> whole_;  ///< for what a slice costs
  std::unique_ptr<Stopwatch> timed_;
  uint32_t* flag_ = nullptr;
  std::optional<TimingLock> turn_;

  double paid_until_s_;  ///< the time since then has earned the next slice
  double queued_s_ = 0;
  double expected_s_ = 0;
  int busy_calls_ = 0;
  double busy_since_s_ = 0;
};

}  // namespace tuned::internal::background
