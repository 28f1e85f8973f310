// Keeps the tensor cores busy with random operands that never leave the processor. Zeros would draw less power, and
// so run faster than any real product.
#pragma once

#include "probe/arguments.cuh"
#include "ptx/sm90.cuh"

namespace tuned::kernels {

/// The largest mma of each GPU, for elements of i8, f16, f32 (as tf32) or f64. The host counts the multiply-adds of
/// these shapes.
template <class T, class Word>
TUNED_INLINE void largest_mma(Word (&d)[4], const Word (&a)[8], const Word (&b)[4]) {
  if constexpr (kIsSame<T, f64>) {
#if __CUDA_ARCH__ == 900
    asm("mma.sync.aligned.m16n8k16.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7,%8,%9,%10,%11}, "
        "{%12,%13,%14,%15}, {%0,%1,%2,%3};"
        : "+l"(d[0]), "+l"(d[1]), "+l"(d[2]), "+l"(d[3])
        : "l"(a[0]), "l"(a[1]), "l"(a[2]), "l"(a[3]), "l"(a[4]), "l"(a[5]), "l"(a[6]), "l"(a[7]), "l"(b[0]), "l"(b[1]),
          "l"(b[2]), "l"(b[3]));
#elif __CUDA_ARCH__ >= 800
    asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%2}, {%3}, {%0,%1};"
        : "+l"(d[0]), "+l"(d[1])
        : "l"(a[0]), "l"(b[0]));
#endif
  } else {
#if __CUDA_ARCH__ == 750
    if constexpr (kIsSame<T, i8>) {
      asm("mma.sync.aligned.m8n8k16.row.col.s32.s8.s8.s32 {%0,%1}, {%2}, {%3}, {%0,%1};"
          : "+r"(d[0]), "+r"(d[1])
          : "r"(a[0]), "r"(b[0]));
    } else {
      asm("mma.sync.aligned.m16n8k8.row.col.f32.f16.f16.f32 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
          : "+r"(d[0]), "+r"(d[1]), "+r"(d[2]), "+r"(d[3])
          : "r"(a[0]), "r"(a[1]), "r"(b[0]));
    }
#else
    mma<T, T>(d, {a[0], a[1], a[2], a[3]}, b[0], b[1]);
#endif
  }
}

/// Shows this thread's stores in shared memory to wgmma.
TUNED_INLINE void publish_shared_memory() {
#if __CUDA_ARCH__ == 900
  asm volatile("fence.proxy.async.shared::cta;" ::: "memory");
#endif
}

/// Config: the type T of an operand's element, and kWgmma.
template <class Config>
class ProbeTensor {
 public:
  using Arguments = ProbeArguments;
  static constexpr int kThreads = kProbeThreads;
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    const u64 seed = arguments.seed * (threadIdx.x + 1);
    Word a[8];
    fill(a, seed);
    Word& result = reinterpret_cast<Word*>(arguments.memory)[blockIdx.x * kThreads + threadIdx.x];
    if constexpr (Config::kWgmma) {
      result = by_wgmma(a, seed + 8, int(arguments.rounds));
    } else {
      result = by_mma(a, seed + 8, int(arguments.rounds));
    }
  }

 private:
  using T = typename Config::T;
  static constexpr int kBytes = sizeof(T);
  using Word = Select<kBytes == 8, u64, u32>;

  /// Floats get a random sign and fraction, and a magnitude in [1, 2).
  TUNED_INLINE static Word draw(u64 seed) {
    constexpr u64 kExponents = kBytes == 1 ? 0 : kBytes == 2 ? 0x7C007C00 : kBytes == 4 ? 0x7F800000 : 0x7FFULL << 52;
    return Word((scramble(seed) & ~kExponents) | (kExponents & kExponents >> 1));
  }

  template <int kCount>
  TUNED_INLINE static void fill(Word (&words)[kCount], u64 seed) {
#pragma unroll
    for (int index = 0; index < kCount; ++index) words[index] = draw(seed + index);
  }

  template <int kCount>
  TUNED_INLINE static Word fold(const Word (&words)[kCount]) {
    Word all = 0;
#pragma unroll
    for (int index = 0; index < kCount; ++index) all ^= words[index];
    return all;
  }

  TUNED_INLINE static Word by_mma(const Word (&a)[8], u64 seed, int rounds) {
    constexpr int kTiles = 8;
    Word b[kTiles][4];
    Word sums[kTiles][4] = {};
#pragma unroll
    for (int tile = 0; tile < kTiles; ++tile) fill(b[tile], seed + 4 * tile);
#pragma unroll 1
    for (; rounds != 0; --rounds) {
#pragma unroll
      for (int at = 0; at < kTensorInstructions; ++at) largest_mma<T>(sums[at % kTiles], a, b[at % kTiles]);
    }
    Word all = 0;
#pragma unroll
    for (const auto& tile : sums) all ^= fold(tile);
    return all;
  }

  /// A comes from registers, so that shared memory is not the bottleneck.
  TUNED_INLINE static Word by_wgmma(const Word (&a)[8], u64 seed, int rounds) {
    auto* const words = reinterpret_cast<u32*>(shared_memory());
    for (u32 at = threadIdx.x; at < kWgmmaSharedBytes / 4; at += kThreads) words[at] = draw(seed + at);
    publish_shared_memory();
    __syncthreads();

    const u64 b = tile_descriptor(shared_address(words));
    u32 sums[128] = {};
    pin_all(sums);
#pragma unroll 1
    for (; rounds != 0; --rounds) {
      begin_wgmmas();
#pragma unroll
      for (int at = 0; at < kTensorInstructions; ++at) wgmma<T, T, 128>(sums, a, b + at % 2 * 32 / 16);
      commit_wgmmas();
      wait_for_wgmmas<1>();
    }
    wait_for_wgmmas<0>();
    pin_all(sums);
    return fold(sums);
  }

  TUNED_INLINE static void pin_all(u32 (&sums)[128]) {
#pragma unroll
    for (int index = 0; index < 128; ++index) pin(sums[index]);
  }
};

}  // namespace tuned::kernels
