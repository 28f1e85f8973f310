#pragma once

#include <array>

#include "core/variant.hpp"

namespace tuned::internal::matmul {

// Strategies and their axes are never destroyed, since the destructor of a static object may still multiply.
const Strategy& native_strategy();
const Strategy& double_fma_strategy();
const Strategy& thin_strategy();
const Strategy& shallow_strategy();
const Strategy& limbs_strategy();
const Strategy& one_pass_strategy();
const Strategy& residues_strategy();
const Strategy& vendor_limbs_strategy();
const Strategy& vendor_residues_strategy();
const Strategy& tensor_strategy();
const Strategy& emulated_strategy();
const Strategy& vendor_strategy();
const Strategy& cpu_strategy();

inline constexpr std::array kStrategies{
    native_strategy,   double_fma_strategy, thin_strategy,         shallow_strategy,         limbs_strategy,
    one_pass_strategy, residues_strategy,   vendor_limbs_strategy, vendor_residues_strategy, tensor_strategy,
    emulated_strategy, vendor_strategy,     cpu_strategy,
};

/// Operation::fallback for a GPU, and for the CPU.
Variant native_fallback();
Variant cpu_fallback();

/// Computes the product at full width, with no workspace, if Arguments::guard is up; and else nothing.
Plan rescue_plan(const Problem& problem, const DeviceInfo& device);

}  // namespace tuned::internal::matmul
