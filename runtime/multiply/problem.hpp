#pragma once

#include <cstdint>

#include "base/dtype.hpp"
#include "core/operation.hpp"
#include "kernel_templates/multiply/element_product.cuh"

namespace tuned::internal::multiply {

using kernels::Arrays;
using kernels::Result;

/// The kind of an element-wise problem. Its plans bind Arrays, of any count.
struct MultiplyKind {
  DType type = DType::int32;
  Result result = Result::low;
  std::uint8_t modulus_bits = 0;  ///< for a remainder, the least b >= 1 with q <= 2^b
  bool shifted = false;           ///< the arrays' addresses differ modulo 16

  [[nodiscard]] int outputs() const { return result == Result::both ? 2 : 1; }
};

inline MultiplyKind kind_of(const Problem& problem) { return problem.kind.as<MultiplyKind>(); }
/// The count that stands for all of its bucket.
inline int64_t count_of(const Problem& problem) { return problem.extents[0]; }

/// Its one extent is the count.
const Operation& operation();

/// Throws unsupported for the halves of a float, and invalid_argument for a modulus that does not suit the type or
/// the result. A modulus of 0 is none; any other turns Result::low into Result::remainder.
MultiplyKind make_kind(DType type, Result result, uint64_t modulus, bool shifted);

/// The problem of a bucket: the count is rounded up to a power of two, from 4096 elements to arrays of 256 MiB, which
/// no cache holds, so that longer ones behave alike.
Problem make_problem(const MultiplyKind& kind, int64_t count);

}  // namespace tuned::internal::multiply
