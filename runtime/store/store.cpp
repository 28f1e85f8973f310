#include "store/store.hpp"

#include <algorithm>
#include <array>
#include <ranges>
#include <utility>

#include "core/demand.hpp"
#include "store/records.hpp"

namespace tuned::internal {
namespace {

using cache::Database;
using Winners = std::vector<cache::Winner>;

Winners gather(std::deque<GuardedDatabase>& databases, const std::function<Winners(const Database&)>& query) {
  Winners all;
  for (GuardedDatabase& guarded : databases) {
    guarded.read([&](const Database& database) {
      for (cache::Winner& winner : query(database)) all.push_back(std::move(winner));
    });
  }
  return all;
}

DeviceInfo::Probed rates_of(const cache::Probe& probe, const DeviceInfo& device) {
  const auto per_cycle = [&](std::string_view subject) {
    return probe.find(subject, kThroughput).value_or(0) * 1e3 / (device.processors * device.clock_ghz);
  };
  return {per_cycle(unit::kInt8Tensor), per_cycle(unit::kFloat16Tensor)};
}

}  // namespace

Store::Store(const Settings& settings, const Clock& clock)
    : serves_cubins_(settings.stored_cubins),
      takes_provisional_(settings.mode == Mode::background || settings.mode == Mode::lookup) {
  databases_.emplace_back(std::string(Database::kInMemory), TUNED_ORIGIN_TUNED, settings, clock);
  if (settings.database != Database::kInMemory) {
    writable_ = &databases_.emplace_back(settings.database, TUNED_ORIGIN_DATABASE, settings, clock);
  }
  for (const std::string& path : settings.shipped) databases_.emplace_back(path, TUNED_ORIGIN_SHIPPED, settings, clock);
}

const DeviceInfo& Store::probed_info(const Device& device) {
  if (!device.info().is_gpu()) return device.info();
  {
    const std::scoped_lock lock(mutex_);
    if (const auto known = probed_.find(device.id()); known != probed_.end()) return known->second;
  }
  DeviceInfo info = device.info();
  for (GuardedDatabase& guarded : std::views::reverse(databases_)) {
    guarded.read([&](const Database& database) {
      cache::Damage left_out;
      for (const cache::Probe& probe : database.probes(&left_out)) {
        if (probe.device == device_key(info)) info.probed = rates_of(probe, info);
      }
    });
  }
  const std::scoped_lock lock(mutex_);
  return probed_.emplace(device.id(), std::move(info)).first->second;
}

std::optional<Stored> Store::find(const Problem& problem, const DeviceInfo& device) {
  const auto worth = [](const Stored& stored) {
    return std::array{stored.is_tuned, stored.fresh, stored.record.complete};
  };
  const cache::ProblemKey key = problem_key(problem);
  std::optional<Stored> best;
  for (GuardedDatabase& guarded : databases_) {
    guarded.read([&](const Database& database) {
      // The current record may be stale where an earlier or an incomplete one is not.
      for (cache::Record& record : database.records(device_key(device), key)) {
        const bool fresh = !is_stale(record, problem, device);
        const bool is_tuned = fresh && (takes_provisional_ || !is_provisional(record));
        Stored found{std::move(record), guarded.origin(), guarded.path(), fresh, is_tuned};
        if (!best || worth(found) > worth(*best)) best = std::move(found);
        if (is_tuned) return;
      }
    });
  }
  return best;
}

Winners Store::winners(const Problem& problem, const DeviceInfo& device, const cache::ExtentRange& range) {
  return gather(databases_, [&](const Database& database) {
    return database.winners_near(device_key(device), problem_key(problem), range);
  });
}

Winners Store::winners_of_architecture(const Problem& problem, const DeviceInfo& device) {
  return gather(databases_, [&](const Database& database) {
    return database.winners_near(device.architecture, problem_key(problem));
  });
}

void Store::add(const cache::Record& record, std::span<const cache::Cubin> cubins, Faults faults,
                const cache::Record* absorbed) {
  databases_.front().write([&](Database& database) { database.add(record, {}, absorbed); });
  write(faults, [&](Database& database) { database.add(record, cubins, absorbed); });
  for (const cache::Cubin& cubin : cubins) note_cubin(cubin.key, true);
}

bool Store::add_misses(std::span<const cache::Miss> misses, std::optional<int> patience_ms) {
  return writable_ != nullptr &&
         writable_->try_write([&](Database& database) { database.add_misses(misses, patience_ms); });
}

std::optional<std::string> Store::cubin(const std::string& key) {
  std::optional<std::string> image;
  if (!serves_cubins_ || !holds_cubin(key).value_or(true)) return image;
  for (auto guarded = databases_.begin(); guarded != databases_.end() && !image; ++guarded) {
    guarded->read([&](const Database& database) { image = database.cubin(key); });
  }
  if (image) note_cubin(key, true);
  return image;
}

void Store::distrust_cubin(const std::string& key) { note_cubin(key, false); }

bool Store::distrusts_a_cubin() {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(held_cubins_, [](const auto& entry) { return !entry.second; });
}

bool Store::wants_cubin(const std::string& key) {
  if (writable_ == nullptr || !serves_cubins_) return false;
  const std::optional<bool> held = holds_cubin(key);
  return held ? !*held : !cubin(key);
}

void Store::add_cubins(std::span<const cache::Cubin> cubins, Faults faults) {
  if (writable_ == nullptr || cubins.empty()) return;
  write(faults, [&](Database& database) { database.add_cubins(cubins); });
  for (const cache::Cubin& cubin : cubins) note_cubin(cubin.key, true);
}

void Store::write(Faults faults, const std::function<void(Database&)>& work) {
  if (writable_ == nullptr) return;
  if (faults == Faults::reported) {
    writable_->write(work);
  } else {
    writable_->try_write(work);
  }
}

std::optional<bool> Store::holds_cubin(const std::string& key) {
  const std::scoped_lock lock(mutex_);
  const auto known = held_cubins_.find(key);
  return known != held_cubins_.end() ? std::optional(known->second) : std::nullopt;
}

void Store::note_cubin(const std::string& key, bool held) {
  const std::scoped_lock lock(mutex_);
  held_cubins_[key] = held;
}

}  // namespace tuned::internal
