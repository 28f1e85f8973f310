// Modulo 2^64, a b = low(a) low(b) + 2^32 (low(a) high(b) + high(a) low(b)), and the bracket counts only modulo 2^32.
// So one multiply gives the first term in full, and another both terms of the bracket, in lanes that may wrap.
#include "matmul/cpu/wide_tiles.hpp"

#ifdef __x86_64__
#include <immintrin.h>

// NOLINTBEGIN(portability-simd-intrinsics): no compiler finds these instructions by itself
namespace tuned::internal::matmul::host {
namespace {

/// Their sums take 12 of the 16 registers.
constexpr int kWideRows = 3;
constexpr int kWideVectors = 2;
constexpr int kWideCols = 4 * kWideVectors;

[[gnu::target("avx2")]] void wide_tile(const int64_t* a, const __m256i_u* b, int64_t k, int64_t* sums, int64_t pitch) {
  constexpr int kSwapHalves = 0xB1;
  __m256i lows[kWideRows * kWideVectors] = {};
  __m256i brackets[kWideRows * kWideVectors] = {};
  for (int64_t depth = 0; depth < k; ++depth, a += kWideRows, b += kWideVectors) {
#pragma GCC unroll 8
    for (int at = 0; at < kWideRows * kWideVectors; ++at) {
      const __m256i left = _mm256_set1_epi64x(a[at / kWideVectors]);
      const __m256i right = _mm256_loadu_si256(b + at % kWideVectors);
      lows[at] = _mm256_add_epi64(lows[at], _mm256_mul_epu32(left, right));
      brackets[at] = _mm256_add_epi32(brackets[at], _mm256_mullo_epi32(_mm256_shuffle_epi32(left, kSwapHalves), right));
    }
  }
#pragma GCC unroll 8
  for (int at = 0; at < kWideRows * kWideVectors; ++at) {
    const __m256i bracket = _mm256_add_epi32(brackets[at], _mm256_shuffle_epi32(brackets[at], kSwapHalves));
    const __m256i product = _mm256_add_epi64(lows[at], _mm256_slli_epi64(bracket, 32));
    auto* sum = reinterpret_cast<__m256i_u*>(sums + at / kWideVectors * pitch) + at % kWideVectors;
    _mm256_storeu_si256(sum, _mm256_add_epi64(_mm256_loadu_si256(sum), product));
  }
}

void wide_tiles(const Block& block) {
  for (int64_t col = 0; col < block.shape.n; col += kWideCols) {
    const auto* b = reinterpret_cast<const __m256i_u*>(block.b.at<int64_t>(col / kWideCols, 0, 0));
    for (int64_t row = 0; row < block.shape.m; row += kWideRows) {
      wide_tile(block.a.at<int64_t>(row / kWideRows, 0, 0), b, block.shape.k, block.sums.at<int64_t>(0, row, col),
                block.sums.row_stride);
    }
  }
}

}  // namespace

MicroKernel wide_tiles_for_avx2() { return {wide_tiles, kWideRows, kWideCols, 0.5}; }

}  // namespace tuned::internal::matmul::host
// NOLINTEND(portability-simd-intrinsics)
#endif
