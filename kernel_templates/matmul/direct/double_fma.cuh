// The tiled kernel on integers that are cut into pieces and multiplied as doubles, exactly.
#pragma once

#include "matmul/direct/tiled.cuh"

namespace tuned::kernels {

/// Config: kPieces for each element, and the kDiagonals that count; diagonal d sums the products of pieces i and d - i.
template <class Config>
struct DoubleProduct {
  static constexpr int kPieces = Config::kPieces;
  static constexpr int kDiagonals = Config::kDiagonals;
  static constexpr int kFlushTerms = exact_double_terms(kPieces);

  struct Value {
    f64 piece[kPieces];
  };
  struct Accumulator {
    f64 diagonal[kDiagonals];
    u64 flushed;
  };

  /// The top piece of a signed element is signed. An element that is wider than its pieces loses only bits that the
  /// result does not keep.
  template <class T>
  TUNED_INLINE static Value convert(T element, const Modulus& modulus) {
    constexpr bool kSigned = kIsSigned<T> && !Config::kModular;
    constexpr int kSpare = 32 - kPieceBits;
    const auto whole = Select<kSigned, i64, u64>(Config::kModular ? modulus.remainder_of(element) : u64(element));
    Value value;
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
      const u32 raised = u32(whole >> kPieceBits * i) << kSpare;
      value.piece[i] = kSigned && i == kPieces - 1 ? f64(i32(raised) >> kSpare) : f64(raised >> kSpare);
    }
    return value;
  }

  TUNED_INLINE static void add(Accumulator& sum, const Value& a, const Value& b) {
#pragma unroll
    for (int i = 0; i < kPieces; ++i) {
#pragma unroll
      for (int j = 0; j < kPieces; ++j) {
        if (i + j < kDiagonals) sum.diagonal[i + j] += a.piece[i] * b.piece[j];
      }
    }
  }

  TUNED_INLINE static void flush(Accumulator& sum, const Modulus& modulus) {
    u64 joined = 0;
#pragma unroll
    for (int d = kDiagonals - 1; d >= 0; --d) {
      const u128 next = (u128(joined) << kPieceBits) + u64(i64(sum.diagonal[d]));
      joined = Config::kModular ? modulus.reduce(u64(next >> 64), u64(next)) : u64(next);
      sum.diagonal[d] = 0;
    }
    sum.flushed = add_sums<Config::kModular>(sum.flushed, joined, modulus);
  }

  TUNED_INLINE static u64 total(Accumulator sum, const Modulus& modulus) {
    flush(sum, modulus);
    return sum.flushed;
  }
};

template <class Config>
using DoubleFma = Tiled<Config, DoubleProduct<Config>>;

}  // namespace tuned::kernels
