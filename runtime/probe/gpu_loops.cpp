#include <fmt/core.h>

#include <chrono>

#include "probe/loop.hpp"

namespace tuned::internal::probing {
namespace {

using kernels::kProbeThreads;

struct Grid {
  int64_t blocks = 1;
  int threads = kProbeThreads;
  int shared_bytes = 0;
  bool grows_with_rounds = false;
};

Plan plan_of(KernelSource source, Grid grid) {
  Plan plan;
  const auto bind = [grid](const Bindings& bindings, Launch& launch) {
    const auto& arguments = bindings.as<ProbeArguments>();
    launch.blocks = grid.blocks * (grid.grows_with_rounds ? arguments.rounds : 1);
    launch.threads = grid.threads;
    launch.shared_bytes = grid.shared_bytes;
    launch.pass(arguments);
  };
  plan.steps.emplace_back(KernelStep{plan.add_kernel(std::move(source)), bind});
  return plan;
}

/// One thread waits for that many cycles in each round.
Plan waiting(int cycles) {
  return plan_of(KernelConfig().number("kCycles", cycles).instantiate("probe/probe_clock"), {.threads = 1});
}

Loop chains(const Arithmetic& arithmetic, std::string_view metric, Grid grid, int chain_count, int steps) {
  KernelConfig config;
  config.type("T", arithmetic.type).number("kStep", static_cast<int>(arithmetic.step));
  config.number("kChains", chain_count).number("kSteps", steps);
  const int64_t side_by_side = metric == kThroughput ? grid.blocks * grid.threads * chain_count : 1;
  return {std::string(arithmetic.subject), metric, static_cast<double>(side_by_side * steps),
          plan_of(config.instantiate("probe/probe_chains"), grid)};
}

/// Of one instruction, for the shapes of probe_tensor.cuh; 0 where there is none.
int mma_multiply_adds(int capability, int bytes) {
  if (capability < 75) return 0;
  if (capability < 80) return bytes <= 2 ? 1024 : 0;
  if (bytes == 8) return capability == 90 ? 16 * 8 * 16 : 8 * 8 * 4;
  return 16 * 8 * 32 / bytes;
}

Loop tensor(const DeviceInfo& device, std::string subject, DType type, bool wgmma) {
  const int bytes = size_bytes(type);
  const Grid grid{.blocks = 2 * device.processors, .shared_bytes = wgmma ? kernels::kWgmmaSharedBytes : 0};
  const int for_each_warp = wgmma ? 16 * 256 * 32 / bytes : mma_multiply_adds(device.capability, bytes);
  const int64_t multiply_adds = grid.blocks * grid.threads / 32 * kernels::kTensorInstructions * for_each_warp;
  const KernelSource source = KernelConfig().type("T", type).flag("kWgmma", wgmma).instantiate("probe/probe_tensor");
  return {std::move(subject), kThroughput, static_cast<double>(multiply_adds), plan_of(source, grid)};
}

void add_tensor_loops(const DeviceInfo& device, std::vector<Loop>& loops) {
  constexpr std::pair<std::string_view, DType> kUnits[] = {{unit::kInt8Tensor, DType::int8},
                                                           {unit::kFloat16Tensor, DType::float16},
                                                           {unit::kTf32Tensor, DType::float32},
                                                           {unit::kFloat64Tensor, DType::float64}};
  for (const auto& [name, type] : kUnits) {
    if (mma_multiply_adds(device.capability, size_bytes(type)) == 0) continue;
    const bool wgmma = device.architecture == "sm_90a" && type != DType::float64;
    loops.push_back(tensor(device, std::string(name), type, wgmma));
    if (wgmma) loops.push_back(tensor(device, fmt::format("{}_by_mma", name), type, false));
  }
}

Loop stream(const Traffic& traffic, int64_t array_bytes, int vectors) {
  KernelConfig config;
  config.number("kReads", traffic.reads).flag("kWrites", traffic.writes).number("kVectors", vectors);
  const Grid grid{.blocks = array_bytes / (16 * vectors * kProbeThreads), .grows_with_rounds = true};
  return {std::string(traffic.subject), kBandwidth, traffic.bytes(array_bytes),
          plan_of(config.instantiate("probe/probe_stream"), grid)};
}

/// Few enough for the driver's queue, and for the delay that holds the device back.
constexpr int kLaunches = 200;

void repeat(const std::function<void()>& launch) {
  for (int count = 0; count < kLaunches; ++count) launch();
}

double host_time_us(const std::function<void()>& launch) {
  const auto start = std::chrono::steady_clock::now();
  repeat(launch);
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
}

double queueing_us(Device& device, SideStream& side_stream, const std::function<void()>& launch) {
  const double time_us = host_time_us(launch);
  device.synchronize(side_stream.stream());
  return time_us;
}

double running_us(Device& /*device*/, SideStream& side_stream, const std::function<void()>& launch) {
  return side_stream.time_us(kLaunches, [&] { repeat(launch); });
}

double round_trips_us(Device& device, SideStream& side_stream, const std::function<void()>& launch) {
  return host_time_us([&] {
    launch();
    device.synchronize(side_stream.stream());
  });
}

}  // namespace

std::vector<Loop> gpu_loops(const DeviceInfo& device, int64_t array_bytes) {
  std::vector<Loop> loops;
  loops.reserve(2 * (kArithmetic.size() + kTraffic.size()));
  for (const Arithmetic& arithmetic : kArithmetic) {
    loops.push_back(chains(arithmetic, kThroughput, {.blocks = 4 * device.processors}, kernels::kThroughputChains,
                           kernels::kThroughputSteps));
  }
  add_tensor_loops(device, loops);
  for (const Traffic& traffic : kTraffic) {
    for (const int vectors : {1, 4}) loops.push_back(stream(traffic, array_bytes, vectors));
  }
  loops.push_back({"launch_on_host", kTime, kLaunches, waiting(0), queueing_us});
  loops.push_back({"launch_on_device", kTime, kLaunches, waiting(0), running_us});
  loops.push_back({"launch_and_wait", kTime, kLaunches, waiting(0), round_trips_us});

  // These draw little power, and come together, so that all run at one clock.
  constexpr int kCycles = 1000;
  loops.push_back({std::string(kClock), kFrequency, kCycles, waiting(kCycles)});
  for (const Arithmetic& arithmetic : kArithmetic) {
    loops.push_back(chains(arithmetic, kLatencyNs, {.threads = 32}, 1, kernels::kLatencySteps));
  }
  return loops;
}

}  // namespace tuned::internal::probing
