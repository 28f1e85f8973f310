// The types with which a kind's kernels are compiled.
#pragma once

#include "matmul/problem.hpp"

namespace tuned::internal::matmul {

/// The type in which kernels hand sums to the output: kernels::SumFor.
DType sum_type(const MatmulKind& kind);
/// The type as which a kernel reads A or B: unsigned, to share cubins, if its values are as wide as a wrapped result.
DType read_type(const MatmulKind& kind, bool is_a);
/// The type that a kernel writes: partial sums, or C. Where signs make no difference it is unsigned, to share cubins.
DType written_type(const MatmulKind& kind, bool partial);

}  // namespace tuned::internal::matmul
