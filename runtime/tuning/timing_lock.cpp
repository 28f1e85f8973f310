#include "tuning/timing_lock.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cerrno>
#include <map>

#include "base/error.hpp"
#include "base/path.hpp"
#include "cache/digest.hpp"
#include "settings/clock.hpp"

namespace tuned::internal {
namespace {

/// Two searches at once would spoil each other's times. It is leaked at exit, when other threads may still be calling.
Mutex& search_mutex_of(const Device& device) {
  static auto& guard = *new Mutex;
  static auto& by_device = *new std::map<uint64_t, Mutex>;
  const std::scoped_lock lock(guard);
  return by_device.try_emplace(device.id(), Mutex::AtFork::abandon).first->second;
}

/// Every user may lock it. Nothing is ever read from it or written to it.
int open_lock_file(const std::string& path) {
  constexpr int kFlags = O_RDWR | O_CLOEXEC | O_NOFOLLOW | O_NONBLOCK;
  constexpr mode_t kEverybody = 0666;
  // O_CREAT alone is refused for another user's file in a folder such as /tmp.
  const int created = open(path.c_str(), kFlags | O_CREAT | O_EXCL, kEverybody);
  if (created < 0) return open(path.c_str(), kFlags);
  fchmod(created, kEverybody);
  return created;
}

/// False if another process holds the bytes. A count of 0 means all.
bool set_lock(int file, short type, off_t first, off_t count) {
  struct flock bytes{};
  bytes.l_type = type;
  bytes.l_start = first;
  bytes.l_len = count;
  return fcntl(file, F_OFD_SETLK, &bytes) == 0 || (errno != EAGAIN && errno != EACCES);
}

template <class Attempt>
bool succeeds_before(double deadline_s, const Attempt& attempt) {
  constexpr useconds_t kPauseUs = 5000;
  while (!attempt()) {
    if (steady_seconds() >= deadline_s) return false;
    usleep(kPauseUs);
  }
  return true;
}

bool lock_byte(int file, off_t byte, double deadline_s) {
  return succeeds_before(deadline_s, [&] { return set_lock(file, F_WRLCK, byte, 1); });
}

/// Whoever is next waits in the byte before the lock, so that an owner with many problems cannot take it straight back.
/// That place is only waited for briefly, since its holder may have been stopped.
bool lock_in_turn(int file, off_t slot, double deadline_s) {
  constexpr double kTurnS = 1;
  lock_byte(file, 2 * slot, std::min(deadline_s, steady_seconds() + kTurnS));
  const bool locked = lock_byte(file, 2 * slot + 1, deadline_s);
  set_lock(file, F_UNLCK, 2 * slot, 1);
  return locked;
}

/// All databases share one lock file for the CPU, each at a place of its own.
off_t slot_of(const std::string& database) {
  return std::stol(cache::Digest().add(anchored(database)).hex().substr(0, 7), nullptr, 16);
}

}  // namespace

TimingLock::TimingLock(const Device& device, const Settings& settings, Waiter waiter) {
  const double patience_s = settings.lock_patience_s * (waiter == Waiter::call ? 1 : 20);
  const double deadline_s = steady_seconds() + patience_s;
  const DeviceInfo& info = device.info();
  threads_ = std::unique_lock(search_mutex_of(device), std::defer_lock);
  if (!succeeds_before(deadline_s, [&] { return threads_.try_lock(); })) {
    fail(ErrorCode::no_device, "other threads have been timing on {} for over {} s", info.name, patience_s);
  }

  if (info.is_gpu() ? info.uuid.empty() : settings.database == cache::Database::kInMemory) return;
  const std::string path = fmt::format("{}/tuned-{}.lock", settings.lock_folder, info.is_gpu() ? info.uuid : "cpu");
  file_ = open_lock_file(path);
  if (file_ < 0 || lock_in_turn(file_, info.is_gpu() ? 0 : slot_of(settings.database), deadline_s)) return;
  close(file_);
  fail(ErrorCode::no_device, "another process has been timing on {} for over {} s, and holds {}", info.name, patience_s,
       path);
}

TimingLock::~TimingLock() {
  if (file_ < 0) return;
  set_lock(file_, F_UNLCK, 0, 0);  // closing would not do, if a child was forked meanwhile
  close(file_);
}

}  // namespace tuned::internal
