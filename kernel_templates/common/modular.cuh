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

  /// The remainder of a number in words of 32 bits, the lowest first, and in two's complement if `kSigned`. Its
  /// magnitude is under q 2^(32 kSteps), and `Rest` is the narrower of u32 and u64 that holds q. This is long division
  /// by Moller and Granlund's steps on 32 bits, which are a GPU's own.
  template <class Rest, int kSteps, bool kSigned, int kCount>
  [[nodiscard]] TUNED_INLINE Rest reduce_words(const u32 (&words)[kCount]) const {
    const bool negative = kSigned && i32(words[kCount - 1]) < 0;
    const auto word = [&](int index) { return index < 0 ? 0 : index < kCount ? words[index] : negative ? ~0U : 0; };
    const auto shifted = [&](int index) {
      return u32((u64(word(index)) << 32 | word(index - 1)) << (shift & 31) >> 32);
    };
    const Rest divisor = Rest(value) << (shift & 31);
    Rest rest = Rest(u64(shifted(kSteps + 1)) << 32 | shifted(kSteps)) + (negative ? divisor : 0);
#pragma unroll
    for (int index = kSteps - 1; index >= 0; --index) {
      const u64 top = sizeof(Rest) == 8 ? rest : u64(rest) << 32 | shifted(index);
      const u64 estimate = (top >> 32) * (wide_reciprocal >> 32) + top;
      rest = Rest(u64(rest) << 32 | shifted(index)) - divisor - Rest(estimate >> 32) * divisor;
      if (sizeof(Rest) == 8 ? u32(u64(rest) >> 32) >= u32(estimate) : rest > u32(estimate)) rest += divisor;
      if (rest >= divisor) rest -= divisor;
    }
    return rest >> (shift & 31);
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
  /// The same for a factor that is most often 1 or -1.
  [[nodiscard]] TUNED_INLINE u64 scale(u64 a, u64 factor) const {
    return factor == 1 || a == 0 ? a : factor == value - 1 ? value - a : multiply(a, factor);
  }
};

#ifndef __CUDACC__
inline Modulus make_modulus(u64 value) {
  const int shift = __builtin_clzll(value);
  return {value, ~0ULL / value, u64(~u128{0} / (value << shift)), shift};
}
#endif

}  // namespace tuned::kernels
