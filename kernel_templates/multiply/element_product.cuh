// The product of two elements, by the integer multiply or by double FMA. A GPU's threads and the host's share this
// code.
#pragma once

#include "common/half.cuh"
#include "common/modular.cuh"

namespace tuned::kernels {

/// What is kept of the full product.
enum class Result : u8 {
  low,  ///< for floats, the rounded product
  high,
  both,
  remainder,
};

/// A product's result, and beside a low half the high one.
template <class T>
struct Halves {
  T first;
  T second;
};

/// The host makes it with make_divisor().
struct Divisor {
  Modulus modulus;
  f64 inverse;  ///< 1 / q, within 2^-52 of its size
};

#ifndef __CUDACC__
inline Divisor make_divisor(u64 value) { return {make_modulus(value), 1 / f64(value)}; }
#endif

/// Holds any product of two T of up to 32 bits. It is never narrower than int, so no operand is promoted.
template <class T>
using FullProduct = Select<sizeof(T) <= 2, Select<kIsSigned<T>, i32, u32>, Select<kIsSigned<T>, i64, u64>>;

template <class T>
TUNED_INLINE Halves<T> halves_of(FullProduct<T> product) {
  return {T(product), T(product >> kBitsOf<T>)};
}

/// The hardware's multiply of the type.
struct OwnMultiply {
  /// A product of two 16-bit floats is exact in f32, or so small that it gives zero either way: it is rounded once.
  template <class T>
  static TUNED_INLINE T low(T x, T y) {
    using Unsigned = Select<sizeof(T) <= 4, u32, u64>;
    using Wide = Select<kIsHalf<T>, f32, Select<kIsFloat<T>, T, Unsigned>>;
    return T(Wide(x) * Wide(y));  // NOLINT(bugprone-signed-char-misuse): it is a number
  }

  template <class T>
  static TUNED_INLINE Halves<T> full(T x, T y) {
    if constexpr (sizeof(T) == 8) {
      const auto product = Select<kIsSigned<T>, __int128_t, u128>(x) * y;
      return {T(product), T(product >> 64)};
    } else {
      return halves_of<T>(FullProduct<T>(x) * FullProduct<T>(y));
    }
  }

  /// Barrett's method, in the narrowest word that holds the product.
  template <class T>
  static TUNED_INLINE T remainder(T x, T y, const Divisor& divisor) {
    const Modulus& q = divisor.modulus;
    if constexpr (sizeof(T) == 8) {
      const Halves<T> product = full(x, y);
      return T(q.reduce(q.remainder_of(product.second), u64(product.first)));
    } else {
      // In a word of w bits a signed product is at most 2^(w-2) in size. A multiple of q from 2^(w-2) to 2^(w-1)
      // lifts it into [0, 2^w).
      using Word = Select<sizeof(T) <= 2, u32, u64>;
      constexpr int kSpareBits = 64 - kBitsOf<Word>;
      const Word lift = kIsSigned<T> ? Word(q.value << (q.shift - 1) >> kSpareBits) : 0;
      const Word lifted = Word(FullProduct<T>(x) * FullProduct<T>(y)) + lift;
      // The reciprocal's top w bits are floor((2^w - 1) / q) >= 2^w / q - 1, so the quotient is short by at most one.
      const Word rest = lifted - multiply_high(lifted, Word(q.reciprocal >> kSpareBits)) * Word(q.value);
      return T(smaller(rest, rest - Word(q.value)));  // below q the difference wraps
    }
  }
};

/// The product as a rounded double and its rounding error, which one FMA gives exactly. It needs rounding to nearest.
struct FmaMultiply {
  /// A double holds the factors of a full product only up to this width.
  static constexpr int kMostFullBits = 32;
  /// A remainder is exact if |x y| / q and q are both at most 2 to this power.
  static constexpr int kMostQuotientBits = 50;

  /// The rounded product is whole, and within 2^10 of one that is at most (2^32 - 1)^2, or 2^62 in size if signed.
  template <class T>
  static TUNED_INLINE Halves<T> full(T x, T y) {
    static_assert(kBitsOf<T> <= kMostFullBits);
    const Product product = multiply(x, y);
    return halves_of<T>(FullProduct<T>(product.rounded) + FullProduct<T>(i32(product.error)));
  }

  /// Factors of 64 bits are reduced first. The product and the inverse put the quotient off by 3 * 2^-53 of at most
  /// 2^50, and making it whole by 1/2: less than 1 in all, so |rest| < q. The error is at most 2^47, so every
  /// term of the rest is a whole number below 2^53, and exact.
  template <class T>
  static TUNED_INLINE T remainder(T x, T y, const Divisor& divisor) {
    constexpr f64 kRounder = 0x1.8p52;  // its last place is worth 1
    const Modulus& q = divisor.modulus;
    const f64 modulus = f64(i64(q.value));
    const auto factor = [&](T value) { return sizeof(T) == 8 ? f64(i64(q.remainder_of(value))) : f64(value); };
    const Product product = multiply(factor(x), factor(y));
    const f64 quotient = fused(product.rounded, divisor.inverse, kRounder) - kRounder;
    const f64 rest = fused(-quotient, modulus, product.rounded) + product.error;
    return T(bits_as<u64>(rest + (rest < 0 ? modulus + kRounder : kRounder)) & low_mask(kMostQuotientBits));
  }

 private:
  struct Product {
    f64 rounded;
    f64 error;
  };

  static TUNED_INLINE f64 fused(f64 a, f64 b, f64 c) {
#ifdef __CUDACC__
    return fma(a, b, c);
#else
    return __builtin_fma(a, b, c);
#endif
  }

  static TUNED_INLINE Product multiply(f64 x, f64 y) {
    const f64 rounded = x * y;
    return {rounded, fused(x, y, -rounded)};
  }
};

template <class Method, Result kResult, class T>
TUNED_INLINE Halves<T> element_product(T x, T y, const Divisor& divisor) {
  if constexpr (kResult == Result::low) {
    return {Method::low(x, y), {}};
  } else if constexpr (kResult == Result::high) {
    return {Method::full(x, y).second, {}};
  } else if constexpr (kResult == Result::both) {
    return Method::full(x, y);
  } else {
    return {Method::remainder(x, y, divisor), {}};
  }
}

/// The arrays of one call. An output is an input or overlaps none, and the outputs do not overlap each other.
struct Arrays {
  const void* x;
  const void* y;
  void* first;
  void* second;  ///< the high halves of Result::both, or else null
  i64 count;
  Divisor divisor;  ///< for Result::remainder
};

}  // namespace tuned::kernels
