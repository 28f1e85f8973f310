#pragma once

#include <map>
#include <memory>
#include <mutex>
#include <vector>

#include "dispatch/plan_table.hpp"

namespace tuned::internal {

/// The problems that run untuned, with their calls. Once it is full, it drops the least called. Thread-safe.
class Misses {
 public:
  /// Routes hold at most half of the counters, so there is always one to drop that no call counts on.
  static constexpr std::size_t kCapacity = 2 * PlanTable::kCapacity;

  /// Where a route counts its calls, without a lock.
  std::shared_ptr<CallCounter> counter(const Problem& problem, uint64_t device_id);
  void forget(const Problem& problem, uint64_t device_id);
  /// Summed over devices, the most called first.
  [[nodiscard]] std::vector<Miss> list() const;

 private:
  /// The problem's bytes come first, so that the rows of one problem lie together.
  using Key = std::pair<std::array<std::byte, sizeof(Problem)>, uint64_t>;

  static Key key_of(const Problem& problem, uint64_t device_id);
  void make_room();

  mutable std::mutex mutex_;
  std::map<Key, std::shared_ptr<CallCounter>> counters_;
};

}  // namespace tuned::internal
