#include "store/misses.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/operation.hpp"
#include "core/problem_text.hpp"
#include "store/records.hpp"
#include "workload/workload.hpp"

namespace tuned::internal {

std::shared_ptr<CallCounter> Misses::counter(const Problem& problem, const Device& device) {
  const Key key = {problem, device.id()};
  const std::scoped_lock lock(mutex_);
  auto known = tallies_.find(key);
  if (known == tallies_.end()) {
    if (tallies_.size() >= capacity_) make_room();
    auto tally = std::make_shared<Tally>();
    tally->owner = owner_of(problem);
    tally->row = {device_key(device.info()), problem_key(problem)};
    if (are_logged_) tally->workload_entry = workload_json(WorkloadEntry{problem});
    known = tallies_.emplace(key, std::move(tally)).first;
  }
  return {known->second, &known->second->calls};
}

void Misses::forget(const Problem& problem, uint64_t device_id) {
  const std::scoped_lock lock(mutex_);
  tallies_.erase({problem, device_id});
}

std::vector<Miss> Misses::list() const {
  std::vector<Miss> misses;
  const std::scoped_lock lock(mutex_);
  for (const auto& [key, tally] : tallies_) {
    const Miss miss{key.first, tally->calls, tally->owner};
    if (!misses.empty() && misses.back().problem == miss.problem) {
      misses.back().calls += miss.calls;
    } else if (miss.calls > 0) {
      misses.push_back(miss);
    }
  }
  std::ranges::stable_sort(misses, std::greater(), &Miss::calls);
  return misses;
}

void Misses::save(const std::function<bool(const Unsaved&)>& write) {
  std::vector<std::shared_ptr<Tally>> offered;
  Unsaved unsaved;
  std::unique_lock lock(mutex_);
  for (const auto& [key, tally] : tallies_) {
    const int64_t calls = tally->calls - tally->saved_calls;
    if (calls <= 0) continue;
    offered.push_back(tally);
    unsaved.rows.emplace_back(tally->row).calls = calls;
    if (!are_logged_) continue;
    const std::string_view entry = tally->workload_entry;
    append_item(unsaved.workload, fmt::format(R"({}, "calls": {}}})", entry.substr(0, entry.rfind('}')), calls));
  }
  lock.unlock();
  unsaved.workload = fmt::format("[{}]", unsaved.workload);
  if (offered.empty() || !write(unsaved)) return;
  for (std::size_t row = 0; row < offered.size(); ++row) offered[row]->saved_calls += unsaved.rows[row].calls;
}

void Misses::make_room() {
  std::vector<std::pair<int64_t, Key>> idle;
  for (const auto& [key, tally] : tallies_) {
    if (tally.use_count() == 1) idle.emplace_back(tally->calls, key);
  }
  std::ranges::sort(idle);
  for (std::size_t row = 0; row < idle.size() / 2; ++row) tallies_.erase(idle[row].second);
}

}  // namespace tuned::internal
