// The 16-bit float types. They are only stored: arithmetic is in f32, and rounding is to the nearest, ties to even.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

/// The same bytes as another type.
template <class To, class From>
TUNED_INLINE To bits_as(const From& from) {
  static_assert(sizeof(To) == sizeof(From));
  To to;
#ifdef __CUDACC__
  memcpy(&to, &from, sizeof to);
#else
  __builtin_memcpy(static_cast<void*>(&to), &from, sizeof to);
#endif
  return to;
}

/// value / 2^shift, rounded to the nearest, ties to even.
TUNED_INLINE constexpr u32 shift_rounding(u32 value, int shift) {
  return (value + (1U << (shift - 1)) - 1 + (value >> shift & 1)) >> shift;
}

struct BrainFloat {
  u16 bits;

  BrainFloat() = default;
  TUNED_INLINE explicit BrainFloat(f32 value) {
    const u32 word = bits_as<u32>(value);
    const bool is_nan = (word & 0x7FFFFFFF) > 0x7F800000;
    bits = u16(is_nan ? 0x7FFF : shift_rounding(word, 16));
  }
  TUNED_INLINE explicit operator f32() const { return bits_as<f32>(u32(bits) << 16); }
};

struct HalfFloat {
  u16 bits;

  HalfFloat() = default;
#ifdef __CUDACC__
  TUNED_INLINE explicit HalfFloat(f32 value) { asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value)); }
  TUNED_INLINE explicit operator f32() const {
    f32 value;
    asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(bits));
    return value;
  }
#else
  explicit HalfFloat(f32 value) {
    const u32 word = bits_as<u32>(value) & 0x7FFFFFFF;
    // Below 2^-14 the result is subnormal: adding 0.5, whose last place is worth 2^-24, rounds it.
    const u32 magnitude = word > 0x7F800000   ? 0x7FFF
                          : word < 0x38800000 ? bits_as<u32>(bits_as<f32>(word) + 0.5F) - bits_as<u32>(0.5F)
                                              : smaller(shift_rounding(word - kRebias, 13), 0x7C00U);
    bits = u16((bits_as<u32>(value) >> 16 & 0x8000) | magnitude);
  }
  explicit operator f32() const {
    const u32 magnitude = bits & 0x7FFFU;
    const u32 word = magnitude < 0x400 ? bits_as<u32>(f32(magnitude) * 0x1p-24F)
                                       : (magnitude << 13) + (magnitude >= 0x7C00 ? 2 * kRebias : kRebias);
    return bits_as<f32>(u32(bits & 0x8000) << 16 | word);
  }

 private:
  static constexpr u32 kRebias = u32(127 - 15) << 23;
#endif
};

using f16 = HalfFloat;
using bf16 = BrainFloat;

template <class T>
constexpr bool kIsHalf = kIsSame<T, f16> || kIsSame<T, bf16>;
template <class T>
constexpr bool kIsFloat = kIsHalf<T> || kIsSame<T, f32> || kIsSame<T, f64>;

}  // namespace tuned::kernels
