#include "dispatch/misses.hpp"

#include <algorithm>
#include <bit>

#include "core/operation.hpp"

namespace tuned::internal {

Misses::Key Misses::key_of(const Problem& problem, uint64_t device_id) {
  return {std::bit_cast<Key::first_type>(problem), device_id};
}

std::shared_ptr<CallCounter> Misses::counter(const Problem& problem, uint64_t device_id) {
  const Key key = key_of(problem, device_id);
  const std::scoped_lock lock(mutex_);
  if (const auto known = counters_.find(key); known != counters_.end()) return known->second;
  if (counters_.size() >= kCapacity) make_room();
  // The key points to the operation, which therefore lives as long as the counter.
  const auto row = std::make_shared<std::pair<CallCounter, std::shared_ptr<const Operation>>>(0, owner_of(problem));
  return counters_[key] = {row, &row->first};
}

void Misses::forget(const Problem& problem, uint64_t device_id) {
  const std::scoped_lock lock(mutex_);
  counters_.erase(key_of(problem, device_id));
}

std::vector<Miss> Misses::list() const {
  std::vector<Miss> misses;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, counter] : counters_) {
    const auto problem = std::bit_cast<Problem>(key.first);
    const Miss miss{problem, *counter, owner_of(problem)};
    if (!misses.empty() && misses.back().problem == miss.problem) {
      misses.back().calls += miss.calls;
    } else if (miss.calls > 0) {
      misses.push_back(miss);
    }
  }
  std::ranges::stable_sort(misses, std::greater(), &Miss::calls);
  return misses;
}

void Misses::make_room() {
  std::vector<std::pair<int64_t, Key>> idle;
  for (const auto& [key, counter] : counters_) {
    if (counter.use_count() == 1) idle.emplace_back(*counter, key);
  }
  std::ranges::sort(idle);
  for (std::size_t row = 0; row < idle.size() / 2; ++row) counters_.erase(idle[row].second);
}

}  // namespace tuned::internal
