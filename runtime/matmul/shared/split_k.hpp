// Split-k: where C has too few tiles to fill the GPU, parts of k are summed apart into the workspace, and then joined.
#pragma once

#include <functional>

#include "core/strategy.hpp"
#include "matmul/shared/kernel_types.hpp"

namespace tuned::internal::matmul {

/// The "split" axis: into how many parts k is cut, at most.
Axis split_axis();

struct Splits {
  int64_t count = 1;
  int64_t k_each = 0;  ///< a multiple of the kernel's step
};
Splits cut_k(int64_t k, int64_t step, int wanted);

/// Refuses a split that would leave a part empty, or that adds blocks to a GPU that has plenty.
Refusal rejects_split(int wanted, int64_t k, int64_t step, double blocks, const DeviceInfo& device);

/// Saturates where no memory could hold them.
int64_t partial_sums_bytes(const MatmulKind& kind, const Shape& shape, int64_t splits);
/// An output that takes partial sums as they are.
kernels::Output partial_sums_output(const MatmulKind& kind, const kernels::Output& output, const Shape& shape,
                                    std::byte* memory);

struct JoinTarget {
  kernels::Output output;
  kernels::Guard guard{};
};

/// Adds the step that joins the partial sums at `offset` in the workspace, into what `target_of` gives.
void add_join_step(Plan& plan, const MatmulKind& kind, const Shape& shape, int64_t splits, int64_t offset,
                   std::function<JoinTarget(const Bindings&)> target_of);
/// Writing the partial sums and joining them; 0 without a split.
double join_us(const DeviceInfo& device, const MatmulKind& kind, const Shape& shape, int64_t splits);

}  // namespace tuned::internal::matmul
