// Remainders by a modulus that is known only at run time, without a division.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

/// The high half of a full product.
TUNED_INLINE u32 multiply_high(u32 a, u32 b) { return u32(u64(a) * b >> 32); }
TUNED_INLINE u64 multiply_high(u64 a, u64 b) { return u64(u128(a) * b >> 64); }

/// Any q from 1 to 2^64 - 1, with its reciprocals. The host makes it with make_modulus().
struct Modulus {
  u64 value;
  u64 reciprocal;       ///< floor((2^64 - 1) / q)
  u64 wide_reciprocal;  ///< floor((2^128 - 1) / (q << shift)) - 2^64
  int shift;            ///< the leading zeros of q

  /// x * reciprocal / 2^64 > x / q - 1, so the quotient is short by at most one.
  [[nodiscard]] TUNED_INLINE u64 reduce(u64 x) const {
    const u64 rest = x - multiply_high(x, reciprocal) * value;
    return rest >= value ? rest - value : rest;
  }

  /// The remainder of high * 2^64 + low, for high < q: the two-by-one division of Moller and Granlund.
  [[nodiscard]] TUNED_INLINE u64 reduce(u64 high, u64 low) const {
    const u64 divisor = value << shift;
    const u64 top = high << shift | low >> 1 >> (63 - shift);
    const u64 bottom = low << shift;
    const u64 fraction = top * wide_reciprocal + bottom;
    const u64 quotient = multiply_high(top, wide_reciprocal) + top + (fraction < bottom ? 2 : 1);
    u64 rest = bottom - quotient * divisor;
    if (rest > fraction) rest += divisor;
    if (rest >= divisor) rest -= divisor;
    return rest >> shift;
  }

  /// The remainder, in [0, q), of an integer of any type.
  template <class T>
  [[nodiscard]] TUNED_INLINE u64 remainder_of(T x) const {
    if constexpr (kIsSigned<T>) {
      // For a negative x, ~x = -x - 1 is not negative, and x = q - 1 - ~x modulo q.
      const u64 rest = reduce(u64(x < 0 ? ~i64(x) : i64(x)));
      return x < 0 ? value - 1 - rest : rest;
    } else {
      return reduce(u64(x));
    }
  }

  /// These take and give remainders.
  [[nodiscard]] TUNED_INLINE u64 add(u64 a, u64 b) const { return a >= value - b ? a - (value - b) : a + b; }
  [[nodiscard]] TUNED_INLINE u64 multiply(u64 a, u64 b) const { return reduce(multiply_high(a, b), a * b); }
};

#ifndef __CUDACC__
inline Modulus make_modulus(u64 value) {
  const int shift = __builtin_clzll(value);
  return {value, ~0ULL / value, u64(~u128{0} / (value << shift)), shift};
}
#endif

}  // namespace tuned::kernels
