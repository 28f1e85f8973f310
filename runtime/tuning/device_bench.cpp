#include "tuning/device_bench.hpp"

#include <algorithm>
#include <exception>
#include <utility>

#include "base/error.hpp"
#include "store/records.hpp"

namespace tuned::internal {
namespace {

using search::Rejection;

/// A plan must not count on what its workspace holds.
constexpr std::byte kPoison{0xA5};

/// Nothing for an error that ends the search.
std::optional<Rejection> rejection_for(const Error& error) {
  constexpr std::size_t kLongestReason = 1000;  // a compiler's log can fill pages
  const std::string reason = std::string(error.what()).substr(0, kLongestReason);
  switch (error.code()) {
    case ErrorCode::compile_error: return Rejection(Rejection::Cause::cannot_run, "does not compile: " + reason);
    case ErrorCode::unsupported: return Rejection(Rejection::Cause::cannot_run, "cannot launch: " + reason);
    case ErrorCode::out_of_memory: return Rejection(Rejection::Cause::short_of_memory, reason);
    default: return std::nullopt;
  }
}

int64_t packed_bytes(const std::optional<Packing>& packing) {
  return packing ? round_up(packing->bytes, kSlotAlignment) : 0;
}

/// Where the packed operands of a copy begin. They follow the workspace.
int64_t offset_of_copy(const Plan& plan, int copy) {
  int64_t offset = round_up(plan.workspace_bytes, kSlotAlignment);
  for (const auto& packing : plan.packings) offset += copy * packed_bytes(packing);
  return offset;
}

int64_t launches_of(const Plan& plan) {
  if (plan.vendor_step) return 3;  // a call of the library takes the host about as long
  return std::ranges::count_if(plan.steps, [](const Step& step) { return std::holds_alternative<KernelStep>(step); });
}

}  // namespace

DeviceBench::DeviceBench(Setup setup, SideWork& work)
    : setup_(std::move(setup)), linker_(&work.kernels), device_(&work.device), side_stream_(work.side_stream.get()) {}

std::vector<std::string> DeviceBench::missing_kernels(const Variant& variant) {
  const std::optional<Plan>& plan = built(variant).plan;
  return plan ? linker_->missing(*plan) : std::vector<std::string>{};
}

void DeviceBench::build(std::span<const Variant> variants) {
  std::vector<KernelSource> sources;
  for (const Variant& variant : variants) {
    if (const auto& plan = built(variant).plan)
      sources.insert(sources.end(), plan->kernels.begin(), plan->kernels.end());
  }
  linker_->compile(sources, [&] {
    const auto is_vendor = [](const Variant& variant) { return variant.strategy->is_vendor(); };
    if (std::ranges::any_of(variants, is_vendor)) device_->vendor();  // so that opening it counts as building
    if (fixture_) return;
    const Linker link = [linker = linker_](Plan plan) { return linker->link(std::move(plan)); };
    fixture_ = setup_.problem.operation->make_fixture_like(setup_.options.arguments, setup_.problem, *device_,
                                                           side_stream_->stream(), link);
  });
}

double DeviceBench::first_trial(const Variant& variant) {
  const CalibrateOptions& options = setup_.options;
  const std::string name = to_string(variant);
  if (const auto broken = options.broken.find(name); broken != options.broken.end()) {
    throw Rejection(Rejection::Cause::wrong_result, std::string(kFaulted) + broken->second);
  }
  if (options.on_candidate) options.on_candidate(name);
  return as_candidate(variant, [&] { return run_trial(variant, 0); });
}

void DeviceBench::other_trials(const Variant& variant) {
  for (int trial = 1; trial < fixture_->trials(); ++trial)
    as_candidate(variant, [&] { return run_trial(variant, trial); });
}

double DeviceBench::time_us(const Variant& variant, int runs) {
  return as_candidate(variant, [&] {
    const Program& timed = program(variant);
    const auto bind_copy = [&](int copy) { return bind(timed.plan(), fixture_->arguments(copy), copy); };
    reserve(timed.plan());
    if (packed_for_ != &timed) {
      for (int copy = 0; copy < fixture_->copies(); ++copy) pack(timed, bind_copy(copy));
      packed_for_ = &timed;
    }
    runs = fixture_->begin_timing(runs);
    std::vector<Bindings> bindings(static_cast<std::size_t>(runs));
    for (Bindings& run : bindings) {
      next_copy_ = (next_copy_ + 1) % fixture_->copies();
      run = bind_copy(next_copy_);
    }
    return time_runs(timed, bindings) / runs;
  });
}

const Program& DeviceBench::program(const Variant& variant) {
  Built& entry = built(variant);
  if (!entry.plan) {
    throw Rejection(setup_.memory_is_short ? Rejection::Cause::short_of_memory : Rejection::Cause::cannot_run,
                    fmt::format("needs more than {} bytes of workspace", setup_.workspace_limit_bytes));
  }
  if (!entry.program) entry.program = linker_->link(*entry.plan);
  return *entry.program;
}

DeviceBench::Built& DeviceBench::built(const Variant& variant) {
  const auto [entry, is_new] = built_.try_emplace(to_string(variant));
  if (is_new) {
    entry->second.plan =
        variant.strategy->plan(setup_.problem, device_->info(), variant.config, setup_.workspace_limit_bytes);
  }
  return entry->second;
}

double DeviceBench::as_candidate(const Variant& variant, const std::function<double()>& work) const {
  const auto tell = [&](const Variant* running) {
    if (setup_.options.on_running) setup_.options.on_running(running);
  };
  check_interrupt();
  tell(&variant);
  try {
    const double time_us = work();
    tell(nullptr);
    return time_us;
  } catch (const Rejection&) {
    tell(nullptr);
    throw;
  } catch (const Error& error) {
    const std::optional<Rejection> rejection = rejection_for(error);
    if (!rejection) throw;
    tell(nullptr);
    throw Rejection(*rejection);
  }
}

double DeviceBench::run_trial(const Variant& variant, int trial) {
  const Program& tried = program(variant);
  reserve(tried.plan());
  if (const int64_t used_bytes = offset_of_copy(tried.plan(), 1); used_bytes > 0) {
    device_->fill(room_.get(), kPoison, used_bytes, side_stream_->stream());
  }
  if (tried.plan().vendor_step && !vendor_takes(tried, trial)) return 0;
  const Bindings bindings = bind(tried.plan(), fixture_->begin_trial(trial), 0);
  pack(tried, bindings);
  const double time_us = time_runs(tried, {&bindings, 1});
  if (const auto fault = fixture_->judge_trial(trial)) {
    throw Rejection(Rejection::Cause::wrong_result, std::string(kWrongResult) + *fault);
  }
  return time_us;
}

// The run also lets the library choose and load its kernel, which must not be timed.
bool DeviceBench::vendor_takes(const Program& program, int trial) {
  if (program.run(bind(program.plan(), fixture_->begin_trial(trial), 0), side_stream_->stream())) return true;
  if (trial == 0) throw Rejection(Rejection::Cause::cannot_run, "the library refuses the problem");
  return false;
}

void DeviceBench::reserve(const Plan& plan) {
  const int64_t bytes = offset_of_copy(plan, fixture_->copies());
  if (bytes <= room_bytes_) return;
  packed_for_ = nullptr;
  room_.reset();
  room_ = try_borrow(*device_, bytes, side_stream_->stream());
  room_bytes_ = room_ ? bytes : 0;
  if (!room_) fail(ErrorCode::out_of_memory, "no room for {} bytes of workspace and packed operands", bytes);
  device_->fill(room_.get(), kPoison, bytes, side_stream_->stream());
}

Bindings DeviceBench::bind(const Plan& plan, const void* arguments, int copy) {
  Bindings bindings{arguments, plan.workspace_bytes > 0 ? room_.get() : nullptr};
  int64_t offset = offset_of_copy(plan, copy);
  for (std::size_t slot = 0; slot < kPackedSlots; ++slot) {
    if (plan.packings[slot]) bindings.packed[slot] = room_.get() + offset;
    offset += packed_bytes(plan.packings[slot]);
  }
  return bindings;
}

void DeviceBench::pack(const Program& program, const Bindings& bindings) {
  packed_for_ = nullptr;
  for (std::size_t slot = 0; slot < kPackedSlots; ++slot) program.pack(slot, bindings, side_stream_->stream());
}

double DeviceBench::time_runs(const Program& program, std::span<const Bindings> runs) {
  // The side stream holds the device back while we queue, so a refused launch is thrown only after it has let go.
  std::exception_ptr failure;
  const double time_us = side_stream_->time_us(launches_of(program.plan()) * std::ssize(runs), [&] {
    try {
      for (const Bindings& bindings : runs) {
        if (!program.run(bindings, side_stream_->stream())) fail(ErrorCode::unsupported, "the library refused a run");
      }
    } catch (...) {
      failure = std::current_exception();
    }
  });
  if (failure) std::rethrow_exception(failure);
  return time_us;
}

}  // namespace tuned::internal
