// Floats to integers and back, by the exponents that scale.cuh chose.
#pragma once

#include "matmul/tensor_core/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// value * 2^exponent, in equal steps that each stay within a double's range; one is enough for floats.
template <class T>
TUNED_INLINE f64 times_power_of_two(f64 value, i32 exponent) {
  const auto power = [](i32 part) { return bits_as<f64>(u64(1023 + part) << 52); };
  if constexpr (sizeof(T) == 4) return value * power(exponent);
  const i32 third = exponent / 3;
  return value * power(third) * power(third) * power(exponent - 2 * third);
}

TUNED_INLINE bool is_finite_row(i32 exponent) { return exponent > Scaled::kHasInfinity; }

/// A row that is not finite becomes zeros; its results do not come from the integers.
template <class T>
TUNED_INLINE i64 scaled_integer(T element, i32 exponent) {
  return is_finite_row(exponent) ? round_to_integer(times_power_of_two<T>(element, exponent)) : 0;
}

/// The result for an exact sum in two's complement, of which a float's lies in the low 64 bits.
template <class T>
TUNED_INLINE T unscaled(u128 sum, i32 exponents) {
  f64 value = f64(i64(u64(sum)));
  if constexpr (sizeof(T) == 8) value += f64(i64(u64(sum >> 64) + (u64(sum) >> 63))) * 0x1p64;
  return T(times_power_of_two<T>(value, -exponents));
}

/// The result where A's row or B's column is not finite.
template <class T>
TUNED_INLINE T plain_dot_product(const Scaled& a, const Scaled& b, i64 batch, i64 row, i64 col, i64 k) {
  if (a.exponent(batch, row) == Scaled::kHasNan || b.exponent(batch, col) == Scaled::kHasNan) {
    return T(bits_as<f32>(0x7FC00000U));
  }
  T sum = 0;
#pragma unroll 1
  for (i64 i = 0; i < k; ++i) sum += *a.source.at<T>(batch, row, i) * *b.source.at<T>(batch, col, i);
  return sum;
}

}  // namespace tuned::kernels
