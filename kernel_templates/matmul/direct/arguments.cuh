// What the host shares with the kernels that read A and B where they lie: native, double_fma, thin, shallow and
// join_splits.
#pragma once

#include "common/index_divisor.cuh"
#include "matmul/guard.cuh"
#include "matmul/output.cuh"

namespace tuned::kernels {

constexpr int kDirectThreads = 256;

/// With several splits, split s sums its own part of k into batch s * shape.batch + b of the output.
struct DirectArguments {
  View a;
  View b;  ///< transposed, so that its rows run along k
  Output output;
  Shape shape;
  i64 splits;
  i64 k_per_split;
  /// How many units of work a product has along m and n, and how many products there are; for kernels with many.
  IndexDivisor units_m;
  IndexDivisor units_n;
  IndexDivisor batches;
  /// For the rescue kernel: what it waits for, and the word in host memory by which it tells that it ran.
  Guard guard;
  u32* alarm;
};

struct JoinArguments {
  const void* partial_sums;  ///< dense: splits by batch by m by n
  Output output;
  Shape shape;
  i64 splits;
  Guard guard;  ///< nothing is written if it is up
};

/// A tile's threads along n. A narrow tile has fewer, so that each still has four columns to reuse a value of A for.
TUNED_INLINE constexpr int tile_threads_n(int tile_m, int tile_n) {
  if (tile_m >= 4 * tile_n && tile_n < 64) return tile_n / 4;
  if (tile_n >= 4 * tile_m && tile_m < 64) return kDirectThreads / (tile_m / 4);
  return 16;
}

/// The bytes of one value of k in a tile of an operand; the padding spreads transposing stores over the banks.
TUNED_INLINE constexpr int tile_line_bytes(int rows, int value_bytes) { return rows * value_bytes + 16; }

/// Two buffers for each operand.
TUNED_INLINE constexpr int tile_shared_bytes(int tile_m, int tile_n, int tile_k, int value_bytes) {
  return 2 * tile_k * (tile_line_bytes(tile_m, value_bytes) + tile_line_bytes(tile_n, value_bytes));
}

/// How many of a thread's sums the thin kernel joins at once, and the padded row that each takes.
constexpr int kThinRound = 16;
constexpr int kThinRow = kDirectThreads + 1;

TUNED_INLINE constexpr int thin_shared_bytes(int sums, int sum_bytes) {
  return smaller(sums, kThinRound) * kThinRow * sum_bytes;
}

/// The rows of a tile of the shallow kernel, whose threads each go down `rows` of them.
TUNED_INLINE constexpr int shallow_tile_rows(int rows, int lanes) { return rows * kDirectThreads / lanes; }

/// double_fma cuts integers into pieces of this many bits.
constexpr int kPieceBits = 22;

/// A piece is under 2^22 in magnitude, so a product is under 2^44, and 512 of them sum to under 2^53, where doubles
/// are exact. Each value of k adds at most `pieces` products to a sum.
TUNED_INLINE constexpr int exact_double_terms(int pieces) { return pieces <= 2 ? 512 / pieces : 128; }

/// Adds two partial sums of a product.
template <bool kModular, class Sum>
TUNED_INLINE Sum add_sums(Sum a, Sum b, const Modulus& modulus) {
  if constexpr (kModular) {
    return modulus.add(a, b);
  } else {
    return a + b;
  }
}

}  // namespace tuned::kernels
