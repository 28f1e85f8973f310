// Division of indices by a number that is known only at run time, as one multiplication.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

/// Any d from 1 to 2^31. With 2^l the least power of two that is at least d, the factor exceeds 2^(31 + l) / d by under
/// 1. So for x < 2^31 the scaled product exceeds x / d by under 2^-l <= 1 / d, and rounds down to the quotient.
struct IndexDivisor {
  u32 value;
  u32 factor;
  u32 shift;

  /// Replaces x, which is under 2^31, with its quotient, and gives the remainder.
  TUNED_INLINE u32 take_remainder(u32& x) const {
    const u32 whole = x;
    x = u32(u64(x) * factor >> shift);
    return whole - x * value;
  }
};

#ifndef __CUDACC__
inline IndexDivisor make_index_divisor(i64 value) {
  u32 shift = 31;
  while (1LL << (shift - 31) < value) ++shift;
  return {u32(value), u32(((1ULL << shift) + u64(value) - 1) / u64(value)), shift};
}
#endif

}  // namespace tuned::kernels
