#pragma once

#include <mutex>

#include "base/mutex.hpp"
#include "core/device.hpp"
#include "settings/settings.hpp"

namespace tuned::internal {

/// The right to time on a device, against the other threads of this process and the other processes of this machine.
/// A CPU is never ours alone, so there it only keeps the processes that share a database from searching at once.
///
/// It rests on a lock in an empty file, which the system releases when its owner dies. Where that file cannot be had,
/// it holds against threads only.
class TimingLock {
 public:
  /// Who waits: a call gives up after the settings' patience, and work ahead of time after twenty times that.
  enum class Waiter : std::uint8_t { call, calibration };

  /// Throws no_device if it gives up.
  TimingLock(const Device& device, const Settings& settings, Waiter waiter);
  TimingLock(const TimingLock&) = delete;
  TimingLock& operator=(const TimingLock&) = delete;
  ~TimingLock();

 private:
  std::unique_lock<Mutex> threads_;
  int file_ = -1;
};

}  // namespace tuned::internal
