#include "probe/probe.hpp"

#include <algorithm>
#include <bit>
#include <limits>

#include "core/memory.hpp"
#include "probe/loop.hpp"

namespace tuned::internal::probing {
namespace {

/// Long enough to hide the start and the end of a kernel, and too short for a power limit to lower the clock much.
constexpr double kSampleUs = 4000;
constexpr int kPasses = 9;
/// A loop that is slow even for one round gets fewer samples.
constexpr double kMostLoopUs = 400'000;
constexpr int64_t kMostRounds = 1 << 30;
constexpr int kArrays = 3;

/// So much larger than the cache that little is left there when a round comes back to it.
int64_t choose_array_bytes(Device& device) {
  const auto cache_bytes = static_cast<uint64_t>(device.info().cache_bytes);
  auto bytes = static_cast<int64_t>(std::clamp<uint64_t>(std::bit_ceil(16 * cache_bytes), 128 << 20, 1 << 30));
  for (int halvings = 0; halvings < 2 && kArrays * bytes > device.free_bytes() / 2; ++halvings) bytes /= 2;
  return bytes;
}

/// Times one loop. Whatever disturbs a sample makes it slower, so the fastest counts.
class LoopTimer {
 public:
  LoopTimer(const Loop& loop, Program program, SideStream& side_stream, ProbeArguments arguments)
      : loop_(&loop), program_(std::move(program)), side_stream_(&side_stream), arguments_(arguments) {}

  /// Adds rounds until a sample is long enough, in case an earlier one was disturbed or cold.
  void sample() {
    if (spent_us_ > kMostLoopUs) return;
    double time_us = run_us();
    while (time_us < kSampleUs / 2 && loop_->own_time_us == nullptr && arguments_.rounds < kMostRounds) {
      const double factor = std::min(kSampleUs / std::max(time_us, 1.0), 64.0);
      arguments_.rounds = std::min(static_cast<int64_t>(static_cast<double>(arguments_.rounds) * factor), kMostRounds);
      time_us = run_us();
    }
    best_us_ = std::min(best_us_, time_us / static_cast<double>(arguments_.rounds));
  }

  /// For one operation, byte, cycle or launch.
  [[nodiscard]] double time_us() const { return best_us_ / loop_->amount; }
  [[nodiscard]] const Loop& loop() const { return *loop_; }

 private:
  double run_us() {
    const auto launch = [&] { program_.run({.arguments = &arguments_}, side_stream_->stream()); };
    const double time_us = loop_->own_time_us != nullptr ? loop_->own_time_us(program_.device(), *side_stream_, launch)
                                                         : side_stream_->time_us(1, launch);
    spent_us_ += time_us;
    return time_us;
  }

  const Loop* loop_;
  Program program_;
  SideStream* side_stream_;
  ProbeArguments arguments_;
  double best_us_ = std::numeric_limits<double>::infinity();
  double spent_us_ = 0;
};

/// The kernels of one plan are compiled side by side, and later links find them.
void compile_together(const std::vector<Loop>& loops, const Linker& link) {
  Plan all;
  for (const Loop& loop : loops) {
    for (const KernelSource& source : loop.plan.kernels) all.add_kernel(source);
  }
  link(std::move(all));
}

double in_metric(std::string_view metric, double time_us) {
  if (metric == kTime) return time_us;
  if (metric == kLatencyNs) return 1e3 * time_us;
  return (metric == kThroughput ? 1e-6 : 1e-3) / time_us;
}

std::vector<cache::Reading> readings_of(const std::vector<LoopTimer>& timers) {
  const auto clock = std::ranges::find_if(timers, [](const auto& timer) { return timer.loop().subject == kClock; });
  std::vector<cache::Reading> readings;
  for (const LoopTimer& timer : timers) {
    const Loop& loop = timer.loop();
    const double value = in_metric(loop.metric, timer.time_us());
    // Only rates have several loops, and those are neighbours.
    if (!readings.empty() && readings.back().subject == loop.subject && readings.back().metric == loop.metric) {
      readings.back().value = std::max(readings.back().value, value);
      continue;
    }
    readings.push_back({loop.subject, std::string(loop.metric), value});
    if (loop.metric == kLatencyNs) {
      readings.push_back({loop.subject, std::string(kLatencyCycles), timer.time_us() / clock->time_us()});
    }
  }
  return readings;
}

}  // namespace

std::vector<cache::Reading> measure(Device& device, const Linker& link) {
  const DeviceInfo& info = device.info();
  const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
  const int64_t array_bytes = choose_array_bytes(device);
  const Allocation memory = allocate(device, kArrays * array_bytes);
  device.fill(memory.get(), std::byte{0x5A}, kArrays * array_bytes, side_stream->stream());
  const ProbeArguments arguments{reinterpret_cast<kernels::u8*>(memory.get()), array_bytes, 1, 0x9E3779B97F4A7C15};

  const std::vector<Loop> loops = info.is_gpu() ? gpu_loops(info, array_bytes) : cpu_loops(info, array_bytes);
  compile_together(loops, link);
  std::vector<LoopTimer> timers;
  timers.reserve(loops.size());
  for (const Loop& loop : loops) timers.emplace_back(loop, link(loop.plan), *side_stream, arguments);
  // The loops take turns, so that a busy moment spoils one sample of several, and not all of one.
  for (int pass = 0; pass < kPasses; ++pass) {
    for (LoopTimer& timer : timers) timer.sample();
  }

  std::vector<cache::Reading> readings = readings_of(timers);
  if (info.is_gpu()) readings.push_back({std::string(kTheoretical), std::string(kBandwidth), info.memory_gb_per_s});
  return readings;
}

}  // namespace tuned::internal::probing
