#include "dispatch/dispatcher.hpp"

#include <bit>
#include <map>

#include "core/memory.hpp"
#include "dispatch/resolver.hpp"
#include "dispatch/tune.hpp"
#include "store/records.hpp"
#include "tuning/timing_lock.hpp"

namespace tuned::internal {
namespace {

std::span<std::byte> aligned_part(std::span<std::byte> memory) {
  void* start = memory.data();
  std::size_t bytes = memory.size();
  if (std::align(kSlotAlignment, 0, start, bytes) == nullptr) return {};
  return {static_cast<std::byte*>(start), bytes};
}

RouteQuery query_of(const Call& call) {
  RouteQuery query{call};
  if (call.workspace) query.workspace_limit_bytes = std::ssize(aligned_part(*call.workspace));
  return query;
}

bool serves(const Route& route, Device& device, const RouteQuery& query, const Clock& clock) {
  const auto& limit_bytes = query.workspace_limit_bytes;
  if (limit_bytes && route.program->plan().workspace_bytes > *limit_bytes) return false;
  if (route.until_s && clock() >= *route.until_s) return false;
  return !route.only_under_capture || device.is_capturing(query.call.stream);
}

enum class RunStatus : std::uint8_t { queued, not_packed, refused, no_workspace };

RunStatus follow(const Route& route, const Call& call, std::byte* workspace) {
  Bindings bindings{call.arguments, workspace};
  for (std::size_t slot = 0; slot < kPackedSlots; ++slot) {
    if (!route.program->plan().packings[slot]) continue;
    if (call.prepared[slot] == nullptr) {
      fail(ErrorCode::internal_error, "{} packs operand {}, which is not prepared", route.choice.variant, slot);
    }
    bindings.packed[slot] = call.prepared[slot]->packed(route.program, slot, call);
    if (bindings.packed[slot] == nullptr) return RunStatus::not_packed;
  }
  if (!route.program->run(bindings, call.stream)) return RunStatus::refused;
  if (route.missed_calls) route.missed_calls->fetch_add(1, std::memory_order_relaxed);
  return RunStatus::queued;
}

RunStatus follow_with_workspace(const Route& route, Device& device, const Call& call) {
  const int64_t bytes = route.program->workspace_bytes(call.arguments);
  if (bytes == 0) return follow(route, call, nullptr);
  if (call.workspace) return follow(route, call, aligned_part(*call.workspace).data());
  const Loan loan = try_borrow(device, bytes, call.stream, call.allocator);
  return loan ? follow(route, call, loan.get()) : RunStatus::no_workspace;
}

/// Whether a vendor's algorithm won with another version of the library than is installed.
bool has_outdated_vendor(const cache::Record& record, const Problem& problem, Device& device) {
  if (best_own(record, problem, device.info()) == &record.winner()) return false;
  return device.vendor() != nullptr && !has_mark_of(record.winner().fingerprint, *device.vendor());
}

}  // namespace

struct Dispatcher::State {
  State(Settings settings, Clock clock) : knowledge(std::move(settings), std::move(clock)) {}

  std::shared_ptr<const Route> route(Device& device, const RouteQuery& query) {
    auto known = knowledge.table.find(query.key(device));
    if (known && serves(*known, device, query, knowledge.clock)) return known;
    return resolve(knowledge, device, query);
  }

  Calibration record_of(Device& device, const Problem& problem, const CalibrateOptions& options) {
    ColdCall cold(knowledge, device);
    cold.arguments = options.arguments;
    std::optional<Stored> stored;
    const auto is_stored = [&] {
      stored = knowledge.store.find(problem, device.info());
      if (!stored || !stored->fresh || options.force) return false;
      if (knowledge.settings.mode != Mode::tune) return true;
      return (stored->record.complete ||
              is_cramped(stored->record, problem, device.info(), cold.workspace_limit_bytes())) &&
             !has_outdated_vendor(stored->record, problem, device);
    };
    // A start-up that finds all stored needs no lock, and so makes no file. Whoever we wait for may tune the problem.
    std::optional<TimingLock> lock;
    if (!is_stored()) lock.emplace(device, knowledge.settings, TimingLock::Waiter::calibration);
    if (!lock || is_stored()) {
      // Another process may have stored it since this one settled for a guess.
      knowledge.table.forget(problem, device.id());
      knowledge.misses.forget(problem, device.id());
      return {stored->record, false,
              stored->origin == TUNED_ORIGIN_TUNED ? knowledge.store.write_fault() : std::nullopt};
    }
    search::Effort effort = search::kCalibrationEffort;
    effort.exhaustive = options.exhaustive;
    try {
      return {tune(cold, problem, effort, stored, options), true, knowledge.store.write_fault()};
    } catch (const Error& error) {
      if (!prevents_search(error) || !stored || !stored->fresh || options.force) throw;
      return {stored->record, false, std::nullopt};
    }
  }

  Knowledge knowledge;
  Mutex linked_mutex;
  /// The kernels of the plans that are not tuned, by device and sources.
  std::map<std::pair<uint64_t, std::string>, std::vector<KernelHandle>> linked;
};

Dispatcher::Dispatcher(Settings settings) : Dispatcher(std::move(settings), steady_seconds) {}

Dispatcher::Dispatcher(Settings settings, Clock clock)
    : state_(std::make_unique<State>(std::move(settings), std::move(clock))) {}

Dispatcher::~Dispatcher() = default;

const Settings& Dispatcher::settings() const { return state_->knowledge.settings; }

bool Dispatcher::run(Device& device, const Call& call) {
  RouteQuery query = query_of(call);
  while (true) {
    const std::shared_ptr<const Route> route = state_->route(device, query);
    const RunStatus status = follow_with_workspace(*route, device, call);
    if (status == RunStatus::queued || status == RunStatus::not_packed) return status == RunStatus::queued;
    if (status == RunStatus::refused) {
      query.vendor_refused = true;
      continue;
    }
    const int64_t bytes = route->program->plan().workspace_bytes;
    // Powers of two, so that the calls to come find these routes in the table.
    query.workspace_limit_bytes = static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(bytes - 1)));
    query.borrowing_failed = true;
  }
}

Choice Dispatcher::choose(Device& device, const Call& call) { return state_->route(device, query_of(call))->choice; }

Choice Dispatcher::explain(Device& device, const Call& call) {
  RouteQuery query = query_of(call);
  query.only_explains = true;
  return state_->route(device, query)->choice;
}

Calibration Dispatcher::calibrate(Device& device, const Problem& problem, const CalibrateOptions& options) {
  Calibration calibration = state_->record_of(device, problem, options);
  Call call;
  call.problem = problem;
  choose(device, call);
  return calibration;
}

Program Dispatcher::link(Device& device, Plan plan) {
  std::pair<uint64_t, std::string> key(device.id(), "");
  for (const KernelSource& source : plan.kernels) key.second += source.entry + source.text;
  {
    const std::scoped_lock lock(state_->linked_mutex);
    const auto known = state_->linked.find(key);
    if (known != state_->linked.end()) return {device, std::move(plan), known->second};
  }
  ColdCall cold(state_->knowledge, device);
  Program program = cold.kernels.link(std::move(plan));
  cold.kernels.keep_cubins(program.plan());
  const std::scoped_lock lock(state_->linked_mutex);
  state_->linked.emplace(std::move(key), program.kernels());
  return program;
}

std::vector<Miss> Dispatcher::misses() const { return state_->knowledge.misses.list(); }

}  // namespace tuned::internal
