// What the strategies that read A and B where they lie have in common: native, double_fma, thin and shallow.
// They rely on no promise of a_bits or b_bits.
#pragma once

#include "core/demand.hpp"
#include "matmul/shared/split_k.hpp"

namespace tuned::internal::matmul {

/// What a product policy of the kernel templates costs.
struct Product {
  int value_bytes = 0;
  int accumulator_registers = 0;
  double cycles = 0;  ///< of one processor, for one multiply-add of one thread
  Demand demand;
};

/// The policy on the hardware's own multiply, own_product.cuh, and its part of a kernel's config.
Product own_product(const MatmulKind& kind, const DeviceInfo& device);
KernelConfig own_product_config(const MatmulKind& kind);

/// How many blocks of a direct kernel fit a processor's registers, if each thread needs that many; 0 if none does.
int blocks_by_registers(int registers);

/// A grid is cut off there. So a kernel strides over its work, or its strategy rejects more.
inline constexpr double kMostDirectBlocks = 0x1p30;

/// A direct kernel, but for its operands.
struct DirectKernel {
  std::string_view stem;
  KernelConfig config;
  MatmulKind kind;
  Shape shape;
  Splits splits;
  double blocks;
  int shared_bytes;
  int64_t units_m = 1;  ///< for kernels::DirectArguments
  int64_t units_n = 1;
};

std::optional<Plan> direct_plan(DirectKernel kernel, const DeviceInfo& device, int64_t workspace_limit_bytes);

}  // namespace tuned::internal::matmul
