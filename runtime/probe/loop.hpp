#pragma once

#include <array>
#include <functional>
#include <string>
#include <vector>

#include "core/demand.hpp"
#include "kernel_templates/probe/arguments.cuh"
#include "probe/probe.hpp"

namespace tuned::internal::probing {

using kernels::ChainStep;
using kernels::ProbeArguments;

/// Something to time. Of several loops with one subject and metric, the best counts.
struct Loop {
  std::string subject;
  std::string_view metric;
  double amount = 1;  ///< the operations, bytes, cycles or launches of one round
  Plan plan;          ///< it binds ProbeArguments, and runs all their rounds
  /// The time of one round of `launch`, for a loop whose plan is not simply timed on the device.
  double (*own_time_us)(Device&, SideStream&, const std::function<void()>& launch) = nullptr;
};

struct Arithmetic {
  std::string_view subject;
  DType type;
  ChainStep step;
};

inline constexpr std::array<Arithmetic, 13> kArithmetic{{
    {"int16_add", DType::uint16, ChainStep::add},
    {"int16_multiply_add", DType::uint16, ChainStep::multiply_add},
    {"int32_add", DType::uint32, ChainStep::add},
    {unit::kInt32, DType::uint32, ChainStep::multiply_add},
    {unit::kInt32Wide, DType::uint64, ChainStep::wide_multiply_add},
    {"int64_add", DType::uint64, ChainStep::add},
    {unit::kInt64, DType::uint64, ChainStep::multiply_add},
    {"int64_by_int32_multiply_add", DType::uint64, ChainStep::multiply_add_32},
    {unit::kInt64High, DType::uint64, ChainStep::high_half},
    {"float32_add", DType::float32, ChainStep::add},
    {unit::kFloat32, DType::float32, ChainStep::multiply_add},
    {"float64_add", DType::float64, ChainStep::add},
    {unit::kFloat64, DType::float64, ChainStep::multiply_add},
}};

struct Traffic {
  std::string_view subject;
  int reads;
  bool writes;

  [[nodiscard]] double bytes(int64_t array_bytes) const {
    return static_cast<double>(array_bytes * (reads + (writes ? 1 : 0)));
  }
};

inline constexpr std::array<Traffic, 4> kTraffic{
    {{"read", 1, false}, {"write", 0, true}, {"copy", 1, true}, {"read_two_write_one", 2, true}}};

/// The loops for arrays of that size. They are made without a device.
std::vector<Loop> gpu_loops(const DeviceInfo& device, int64_t array_bytes);
std::vector<Loop> cpu_loops(const DeviceInfo& device, int64_t array_bytes);

}  // namespace tuned::internal::probing
