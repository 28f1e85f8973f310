// The mainloop for sm_80 and every later GPU: one tile for each block, cp.async stages, and mma.sync.
#pragma once

#include "matmul/tensor_core/mainloop.cuh"

namespace tuned::kernels {

/// Work goes in halves of a slab. A fragment is loaded for the next half as soon as this one has last used it, so loads
/// hide behind products without a second set of registers.
template <class Config>
class MainloopMma {
 public:
  using Arguments = MainloopArguments;
  static constexpr int kThreads = mma_threads(Config::kTileM, Config::kTileN);
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    const Tile tile = Shared::locate(arguments, blockIdx.x, 0);
#pragma unroll 1
    for (u32 step = 0; step < kStages; ++step) copy_stage(arguments, tile, step);
    wait_for_copies<kStages - 1>();
    __syncthreads();

    Fragments fragments;
    unroll<Config::kAPlanes * kDown>(
        [&](auto i) { fragments.load_a(i.value / kDown, i.value % kDown, stage_of(0), 0); });
    unroll<Config::kBPlanes * kAcross>(
        [&](auto j) { fragments.load_b(j.value / kAcross, j.value % kAcross, stage_of(0), 0); });
    Sums sums = {};
#pragma unroll 1
    for (u32 step = 0; step < tile.steps; ++step) {
#pragma unroll
      for (int half = 1; half < 2 * Config::kSlabs; ++half) multiply_half(sums, fragments, stage_of(step), half);
      // After the barrier the next stage is whole, and this one has been read into registers to its end.
      wait_for_copies<kStages - 2>();
      __syncthreads();
      multiply_half(sums, fragments, stage_of(step + 1), 0);
      copy_stage(arguments, tile, step + kStages);
    }
#pragma unroll
    for (int down = 0; down < kDown; ++down) {
      Shared::store(arguments, tile, tile.row + warp_row() + 16 * down, tile.col + warp_col(), sums[down]);
    }
  }

 private:
  using Shared = Mainloop<Config>;
  using Tile = typename Shared::Tile;
  static constexpr int kStages = Config::kStages;
  static constexpr int kWarpsN = mma_warps_n(Config::kTileN);
  static constexpr int kWarpRows = Config::kTileM / (kThreads / 32 / kWarpsN);
  static constexpr int kWarpCols = Config::kTileN / kWarpsN;
  static constexpr int kDown = kWarpRows / 16;
  static constexpr int kAcross = kWarpCols / 16;
  using Sums = typename Shared::Word[kDown][Config::kDiagonals][kWarpCols / 2];

  TUNED_INLINE static u32 warp_row() { return threadIdx.x / 32 / kWarpsN * kWarpRows; }
  TUNED_INLINE static u32 warp_col() { return threadIdx.x / 32 % kWarpsN * kWarpCols; }
  TUNED_INLINE static u32 stage_of(u32 step) { return step % kStages * Shared::kStageBytes; }

  /// Each is 16 rows by 32 bytes. One of B has two registers for its first eight rows and two for the rest; so has one
  /// of doubles.
  struct Fragments {
    u32 a[Config::kAPlanes][kDown][4];
    u32 b[Config::kBPlanes][kAcross][4];

    TUNED_INLINE void load_a(int plane, int down, u32 stage, int half) {
      load<!Shared::kDoubles>(a[plane][down], stage + Shared::offset_a(half / 2, plane), warp_row(), down, half % 2);
    }
    TUNED_INLINE void load_b(int plane, int across, u32 stage, int half) {
      load<false>(b[plane][across], stage + Shared::offset_b(half / 2, plane), warp_col(), across, half % 2);
    }

    template <bool kChunkByChunk>
    TUNED_INLINE static void load(u32 (&to)[4], u32 slab, u32 row, int index, int half) {
      const u32 first = slab + index * 16 * kSlabDepth;
      const u32 offset = kChunkByChunk ? Shared::fragment_offset(row, half)
                                       : swizzled_offset(row + threadIdx.x % 8 + threadIdx.x / 16 % 2 * 8,
                                                         2 * half + threadIdx.x / 8 % 2);
      load_matrices(to, shared_address(shared_memory()) + first + offset);
    }
  };

  /// Commits a group even past the last step, so that the count of pending groups stays the same.
  TUNED_INLINE static void copy_stage(const Arguments& arguments, const Tile& tile, u32 step) {
    const u32 stage = shared_address(shared_memory()) + stage_of(step);
    Shared::for_each_run(arguments, tile, step, [&](u32 offset, const u8* from, auto bytes, auto /*is_a*/) {
      Shared::template copy_run<decltype(bytes)::value, kThreads>(stage + offset, from, step < tile.steps);
    });
    commit_copies();
  }

  /// Multiplies the fragments, and replaces them with those of `half` in `stage`.
  TUNED_INLINE static void multiply_half(Sums& sums, Fragments& fragments, u32 stage, int half) {
    unroll<Config::kAPlanes * kDown>([&](auto row) {
      constexpr int kI = decltype(row)::value / kDown;
      constexpr int kRow = decltype(row)::value % kDown;
      unroll<Shared::partners_of(kI)>([&](auto turn) {
        constexpr int kJ = Shared::partners_of(kI) - 1 - decltype(turn)::value;
        constexpr bool kLastUse =
            kRow == kDown - 1 && (kI == Config::kAPlanes - 1 || kJ >= Shared::partners_of(kI + 1));
#pragma unroll
        for (int across = 0; across < kAcross; ++across) {
          multiply<kI, kJ>(sums[kRow][kI + kJ] + 8 * across, fragments.a[kI][kRow], fragments.b[kJ][across]);
          if constexpr (kLastUse) fragments.load_b(kJ, across, stage, half);
        }
      });
      fragments.load_a(kI, kRow, stage, half);
    });
  }

  template <int kI, int kJ>
  TUNED_INLINE static void multiply(typename Shared::Word* sums, const u32 (&a)[4], const u32 (&b)[4]) {
    const auto join = [](u32 low, u32 high) { return bits_as<f64>(u64(high) << 32 | low); };
#pragma unroll
    for (int eight = 0; eight < 2; ++eight) {
      if constexpr (Shared::kDoubles) {
        mma_doubles(sums + 4 * eight, join(a[0], a[1]), join(a[2], a[3]), join(b[2 * eight], b[2 * eight + 1]));
      } else {
        mma<typename Shared::template ElementA<kI>, typename Shared::template ElementB<kJ>>(
            sums + 4 * eight, a, b[2 * eight], b[2 * eight + 1]);
      }
    }
  }
};

}  // namespace tuned::kernels
