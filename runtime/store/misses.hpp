#pragma once

#include <functional>
#include <map>
#include <memory>
#include <vector>

#include <atomic>
#include "base/mutex.hpp"
#include "cache/record.hpp"
#include "core/device.hpp"
#include "core/problem.hpp"

namespace tuned::internal {

using CallCounter = std::atomic<int64_t>;

struct Miss {
  Problem problem;
  int64_t calls = 0;
  std::shared_ptr<const Operation> owner{};  ///< keeps the operation of a user's kernel alive
};

/// The problems that run untuned, with their calls. Once it is full, it drops the least called. Thread-safe.
class Misses {
 public:
  /// The calls since the last that were saved.
  struct Unsaved {
    std::vector<cache::Miss> rows;
    std::string workload;  ///< the same as JSON, on one line, if they are logged
  };

  /// Callers hold at most half as many counters, so there is always one to drop that no call counts on.
  Misses(std::size_t capacity, bool are_logged) : capacity_(capacity), are_logged_(are_logged) {}

  /// Where a route counts its calls, without a lock.
  std::shared_ptr<CallCounter> counter(const Problem& problem, const Device& device);
  void forget(const Problem& problem, uint64_t device_id);
  /// Summed over devices, the most called first.
  [[nodiscard]] std::vector<Miss> list() const;
  /// Offers the unsaved calls, if there are any, to `write`, which says whether it took them. One thread at a time.
  void save(const std::function<bool(const Unsaved&)>& write);

 private:
  /// The problem comes first, so that the rows of one problem lie together.
  using Key = std::pair<Problem, uint64_t>;

  /// Its texts are made at once, so that saving them at exit runs no code of the operation.
  struct Tally {
    CallCounter calls{0};
    int64_t saved_calls = 0;
    std::shared_ptr<const Operation> owner;  ///< since the key points to the operation
    cache::Miss row;
    std::string workload_entry;
  };

  void make_room();

  std::size_t capacity_;
  bool are_logged_;
  mutable Mutex mutex_;
  std::map<Key, std::shared_ptr<Tally>> tallies_;
};

}  // namespace tuned::internal
