#include "dispatch/plan_table.hpp"

#include <algorithm>
#include <bit>
#include <utility>

namespace tuned::internal {

int64_t limit_class(std::optional<int64_t> limit_bytes) {
  if (!limit_bytes) return -1;
  const int low_bits = std::max(60 - std::countl_zero(static_cast<uint64_t>(*limit_bytes)), 0);
  return *limit_bytes >> low_bits << low_bits;
}

std::size_t PlanTable::Hash::operator()(const RouteKey& key) const noexcept {
  uint64_t hash = key.variant.empty() ? 0 : std::hash<std::string_view>()(key.variant);
  const auto mix = [&hash](uint64_t word) { hash = (std::rotl(hash, 23) ^ word) * 0x9E3779B97F4A7C15U; };
  for (const uint64_t word : std::bit_cast<std::array<uint64_t, sizeof(Problem) / 8>>(key.problem)) mix(word);
  mix(key.device_id);
  mix(static_cast<uint64_t>(key.limit_class));
  return hash;
}

std::shared_ptr<const Route> PlanTable::find(const RouteKey& key) const {
  const std::scoped_lock lock(mutex_);
  const auto found = entries_.find(key);
  if (found == entries_.end()) return nullptr;
  found->second->used = true;
  return found->second->route;
}

void PlanTable::put(const RouteKey& key, std::shared_ptr<const Route> route, uint64_t generation) {
  auto entry = std::make_unique<Entry>();
  entry->variant = key.variant;
  entry->route = std::move(route);
  RouteKey lasting_key = key;
  lasting_key.variant = entry->variant;

  const std::scoped_lock lock(mutex_);
  if (generation != generation_) return;
  entries_.erase(key);
  if (entries_.size() >= kCapacity) make_room();
  entries_.emplace(lasting_key, std::move(entry));
}

void PlanTable::forget(const Problem& problem, uint64_t device_id) {
  const std::scoped_lock lock(mutex_);
  ++generation_;
  std::erase_if(entries_,
                [&](const auto& row) { return row.first.problem == problem && row.first.device_id == device_id; });
}

/// Drops a quarter. The first pass spares what was used since the last sweep; the second spares nothing.
void PlanTable::make_room() {
  constexpr std::size_t kKept = kCapacity - kCapacity / 4;
  while (entries_.size() > kKept) {
    std::erase_if(entries_,
                  [&](const auto& row) { return !std::exchange(row.second->used, false) && entries_.size() > kKept; });
  }
}

}  // namespace tuned::internal
