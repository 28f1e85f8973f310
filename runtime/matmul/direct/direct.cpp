#include "matmul/direct/direct.hpp"

#include <algorithm>

#include "kernel_templates/matmul/direct/arguments.cuh"

namespace tuned::internal::matmul {
namespace {

/// The type to which elements are converted. It is narrower than the sums if both operands' types fit 32 bits.
DType value_type(const MatmulKind& kind) {
  if (!is_integer(kind.c)) return sum_type(kind);
  if (kind.is_modular() && !kind.has_rings()) return integer_type(std::max<int>(kind.modulus_bits, 32), false);
  if (kind.c_bits <= 32 && !kind.has_rings()) return DType::uint32;
  const bool with_sign = is_signed(kind.a) || is_signed(kind.b);
  const auto fits = [&](DType type) { return size_bits(type) + (with_sign && !is_signed(type) ? 1 : 0) <= 32; };
  return fits(kind.a) && fits(kind.b) ? integer_type(32, with_sign) : DType::uint64;
}

}  // namespace

Product own_product(const MatmulKind& kind, const DeviceInfo& device) {
  constexpr double kIntegerCycles = 1.0 / 64;  // a processor has 64 integer multipliers
  const int bytes = size_bytes(value_type(kind));
  const bool wide = bytes == 8;
  if (!is_integer(kind.c)) {
    return {bytes, bytes / 4, (wide ? device.double_ratio : 1) / 128.0, {wide ? unit::kFloat64 : unit::kFloat32}};
  }
  if (kind.has_rings() || kind.c_bits > 64)
    return {bytes, 8, (wide ? 18 : 8) * kIntegerCycles, {unit::kInt32Wide, wide ? 4.0 : 1.0}};
  if (kind.is_modular()) return {bytes, bytes, (wide ? 14 : 4) * kIntegerCycles, {unit::kInt32Wide, wide ? 4.0 : 1.0}};
  if (kind.c_bits <= 32) return {bytes, 1, kIntegerCycles, {unit::kInt32}};
  return {bytes, 2, (wide ? 4.2 : 2) * kIntegerCycles, {wide ? unit::kInt64 : unit::kInt32Wide}};
}

KernelConfig own_product_config(const MatmulKind& kind) {
  const bool narrow = is_integer(kind.c) && kind.c_bits <= 32;
  return KernelConfig().type("Value", value_type(kind)).type("Total", narrow ? DType::uint32 : sum_type(kind));
}

int blocks_by_registers(int registers) {
  constexpr int kProcessorRegisters = 65536;
  return std::min(kProcessorRegisters / (kernels::kDirectThreads * registers), 4);
}

std::optional<Plan> direct_plan(DirectKernel kernel, const DeviceInfo& device, int64_t workspace_limit_bytes) {
  const MatmulKind kind = without_promises(kernel.kind);
  const Shape shape = kernel.shape;
  const Splits splits = kernel.splits;

  Plan plan;
  plan.workspace_bytes = partial_sums_bytes(kind, shape, splits.count);
  if (plan.workspace_bytes > workspace_limit_bytes) return {};

  const std::size_t index = plan.add_kernel(with_result(std::move(kernel.config), kind, splits.count > 1)
                                                .type("A", read_type(kind, true))
                                                .type("B", read_type(kind, false))
                                                .flag("kAAlongK", kind.a_layout == Layout::row)
                                                .flag("kBAlongK", kind.b_layout == Layout::col)
                                                .instantiate("matmul/direct/" + std::string(kernel.stem)));
  const auto blocks = static_cast<int64_t>(std::clamp(kernel.blocks, 1.0, kMostDirectBlocks));
  const int shared_bytes = kernel.shared_bytes;
  // A larger grid would load the processors unevenly.
  const bool starts_early = blocks <= device.processors;
  const kernels::DirectArguments work{.shape = shape,
                                      .splits = splits.count,
                                      .k_per_split = splits.k_each,
                                      .units_m = kernels::make_index_divisor(kernel.units_m),
                                      .units_n = kernels::make_index_divisor(kernel.units_n),
                                      .batches = kernels::make_index_divisor(std::min<int64_t>(shape.batch, 1 << 30))};
  const auto bind = [=](const Bindings& bindings, Launch& launch) {
    const auto& call = bindings.as<Arguments>();
    kernels::DirectArguments arguments = work;
    arguments.a = call.a;
    arguments.b = call.b.transposed();
    arguments.guard = call.guard;
    arguments.alarm = bindings.alarm;
    arguments.output =
        splits.count > 1 ? partial_sums_output(kind, call.output, shape, bindings.workspace) : call.output;
    launch.blocks = blocks;
    launch.threads = kernels::kDirectThreads;
    launch.shared_bytes = shared_bytes;
    launch.starts_early = launch.one_per_processor = starts_early;
    launch.pass(arguments);
  };
  plan.steps.emplace_back(KernelStep{index, bind});
  if (splits.count > 1)
    add_join_step(plan, kind, shape, splits.count, 0,
                  [](const Bindings& bindings) { return JoinTarget{bindings.as<Arguments>().output}; });
  return plan;
}

}  // namespace tuned::internal::matmul
