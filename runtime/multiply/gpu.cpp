// The two GPU strategies, native and double_fma. They move data alike, and differ in how they multiply.
#include <algorithm>
#include <cmath>

#include "core/cost.hpp"
#include "kernel_templates/multiply/array_cut.cuh"
#include "multiply/strategies.hpp"

namespace tuned::internal::multiply {
namespace {

constexpr int64_t kMostBlocks = (int64_t{1} << 31) - 1;
constexpr int kThreadsPerProcessor = 2048;
constexpr int kAccessBytes = 16;
/// What a multiprocessor spends on the addresses of each run of a nest, and on each thread that it starts for one.
constexpr double kLocateCycles = 1.1;
constexpr double kStartCycles = 0.5;

/// The arithmetic of a low half does not depend on the sign, so both types share a kernel.
DType working_type(const MultiplyKind& kind) {
  const bool drops_sign = is_integer(kind.type) && is_signed(kind.type) && kind.result == Result::low;
  return drops_sign ? integer_type(size_bits(kind.type), false) : kind.type;
}

/// How a launch covers the vectors of a call.
struct Grid {
  int threads;
  int loads;
  int passes;
  int64_t resident_blocks;

  Grid(const Config& config, const DeviceInfo& device)
      : threads(config["threads"]),
        loads(config["loads"]),
        passes(config["grid_stride"]),
        resident_blocks(int64_t{device.processors} * (kThreadsPerProcessor / threads)) {}

  /// Each thread makes `passes` passes, or fewer if that would leave a part of the GPU idle.
  [[nodiscard]] int64_t blocks(int64_t vectors) const {
    const int64_t tiles = ceil_div(vectors, int64_t{threads} * loads);
    return std::clamp<int64_t>(std::max(ceil_div(tiles, passes), std::min(tiles, resident_blocks)), 1, kMostBlocks);
  }
};

KernelStep plain_step(Plan& plan, const MultiplyKind& kind, KernelConfig config, int vector_bytes, const Grid& grid) {
  const int element_bytes = size_bytes(kind.type);
  const bool shifted = kind.shifted && vector_bytes > element_bytes;
  config.number("kVectorBytes", vector_bytes).number("kLoads", grid.loads).flag("kShifted", shifted);
  return {plan.add_kernel(config.instantiate("multiply/multiply")), [=](const Bindings& bindings, Launch& launch) {
            const kernels::ArrayCut cut = cut_arrays(bindings.as<Arrays>(), element_bytes, vector_bytes, shifted);
            launch.blocks = grid.blocks(cut.vectors);
            launch.threads = grid.threads;
            launch.pass(cut);
          }};
}

/// Runs are aligned in a dense output, so a row that is not needs room for what its first run lacks.
int64_t runs_in_a_row(const Nest& nest, const MultiplyKind& kind, int lanes) {
  uint64_t starts = reinterpret_cast<std::uintptr_t>(nest.data[Nest::kFirst]) / size_bytes(kind.type);
  for (int axis = 1; axis < nest.rank; ++axis) starts |= static_cast<uint64_t>(nest.axes[axis].strides[Nest::kFirst]);
  const bool are_aligned = kind.out != Spread::full || starts % lanes == 0;
  return ceil_div(nest.axes[0].extent + (are_aligned ? 0 : lanes - 1), lanes);
}

KernelStep nest_step(Plan& plan, const MultiplyKind& kind, KernelConfig config, int vector_bytes, const Grid& grid) {
  const auto add_array = [&](std::string_view name, DType type, Spread spread) {
    config.group(name, KernelConfig().type("Element", type).number("kSpread", static_cast<int>(spread)));
  };
  const auto add_term = [&](std::string_view name, const Term& term) {
    add_array(name, numeric(term.spread != Spread::none ? term.type : kind.type), term.spread);
  };
  add_term("X", kind.terms[Nest::kX]);
  add_term("Y", kind.terms[Nest::kY]);
  add_term("Addend", kind.terms[Nest::kAddend]);
  add_array("Out", working_type(kind), kind.out);
  const int lanes = vector_bytes / kind.widest_bytes();
  config.number("kModuli", static_cast<int>(kind.moduli)).number("kLanes", lanes).number("kLoads", grid.loads);
  config.number("kRunBytes", vector_bytes);
  return {plan.add_kernel(config.instantiate("multiply/broadcast")), [=](const Bindings& bindings, Launch& launch) {
            const auto& nest = bindings.as<Nest>();
            const kernels::NestCut cut = cut_nest(nest, 0, runs_in_a_row(nest, kind, lanes));
            launch.blocks = grid.blocks(cut.runs);
            launch.threads = grid.threads;
            launch.pass(cut);
          }};
}

class GpuStrategy final : public Strategy {
 public:
  explicit GpuStrategy(bool double_fma) : double_fma_(double_fma) {}

  [[nodiscard]] std::string_view name() const override { return double_fma_ ? "double_fma" : "native"; }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return axes_; }

  [[nodiscard]] Refusal declines(const Problem& problem, const DeviceInfo& device) const override {
    if (!device.is_gpu()) return "it needs a GPU";
    return double_fma_ ? double_fma_refusal(kind_of(problem)) : Refusal();
  }

  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& /*device*/,
                                const Config& config) const override {
    const MultiplyKind kind = kind_of(problem);
    if (config["vector_bytes"] < kind.widest_bytes()) return "a vector is shorter than an element";
    if (config["vector_bytes"] > kAccessBytes && (!kind.is_nested() || kind.widest_bytes() != 8)) {
      return "two accesses to a vector pay only for 64-bit elements that broadcast";
    }
    return {};
  }

  /// Memory runs at full speed once a thread has 16 bytes of each input in flight, and a little better at 32. Beyond
  /// that, registers keep threads out; and long-lived blocks end unevenly.
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo& device,
                                   const Config& config) const override {
    const MultiplyKind kind = kind_of(problem);
    const auto octaves_from = [](double best, double value) { return std::abs(std::log2(value / best)); };
    const int vector_bytes = config["vector_bytes"];
    const int flying_bytes = vector_bytes * config["loads"];
    const double waste = 0.03 * octaves_from(kAccessBytes, std::min(vector_bytes, kAccessBytes)) +
                         0.01 * octaves_from(kind.shifted && !kind.is_nested() ? 16 : 32, flying_bytes) +
                         0.004 * octaves_from(256, config["threads"]) + (flying_bytes < 16 ? 0.2 : 0) +
                         (kind.is_nested() ? 0.02 : 0.004) * octaves_from(1, config["grid_stride"]) +
                         (kind.is_nested() ? 0.06 : 0) * octaves_from(1, config["loads"]);
    const double run_cycles = kind.is_nested() ? kLocateCycles + kStartCycles / config["grid_stride"] : 0;
    const double locating = run_cycles * kind.widest_bytes() / vector_bytes;
    const double cycles =
        static_cast<double>(count_of(problem)) * (element_cycles(kind, device) + locating) / device.processors;
    return kKernelUs +
           (1 + waste) * overlapped(memory_us(device, operation().work(problem).bytes), cycles_us(device, cycles));
  }

  [[nodiscard]] std::optional<Demand> demand(const Problem& /*problem*/, const DeviceInfo& /*device*/,
                                             const Config& /*config*/) const override {
    return double_fma_ ? std::optional(kDoubleFmaDemand) : std::nullopt;
  }

  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                         int64_t /*workspace_limit_bytes*/) const override {
    const MultiplyKind kind = kind_of(problem);
    KernelConfig arithmetic;
    if (!kind.is_nested()) arithmetic.type("Element", working_type(kind));
    arithmetic.number("kResult", static_cast<int>(kind.result)).flag("kDoubleFma", double_fma_);
    Plan made;
    const auto step = kind.is_nested() ? nest_step : plain_step;
    made.steps.emplace_back(step(made, kind, arithmetic, config["vector_bytes"], Grid(config, device)));
    return made;
  }

 private:
  /// Of one multiprocessor, which does 64 integer or 128 float32 operations in a cycle, and 16 conversions.
  [[nodiscard]] double element_cycles(const MultiplyKind& kind, const DeviceInfo& device) const {
    const bool is_long = size_bytes(kind.type) == 8;
    const bool is_modular = kind.result == Result::remainder;
    if (!double_fma_) return (is_modular ? std::max(6, 6 * size_bytes(kind.type) - 6) : is_long ? 8 : 2) / 64.0;
    return (is_long ? 30 / 64.0 : 0) + (is_modular ? 2 : 4) * std::max(1 / 16.0, device.double_ratio / 128.0) +
           (is_modular ? 8 : 2) * device.double_ratio / 128.0;
  }

  bool double_fma_;
  std::vector<Axis> axes_{{"threads", {128, 256, kernels::ArrayCut::kMostThreads}},
                          {"vector_bytes", {4, 8, kAccessBytes, 2 * kAccessBytes}},
                          {"loads", {1, 2, 4}},
                          {"grid_stride", {1, 8, 1 << 20}}};
};

}  // namespace

// Never destroyed: destructors of statics may still multiply.
const Strategy& native_strategy() {
  static const Strategy& strategy = *new GpuStrategy(false);
  return strategy;
}

const Strategy& double_fma_strategy() {
  static const Strategy& strategy = *new GpuStrategy(true);
  return strategy;
}

Variant native_fallback() {
  return {&native_strategy(), {{"threads", 256}, {"vector_bytes", 16}, {"loads", 1}, {"grid_stride", 1}}};
}

}  // namespace tuned::internal::multiply
