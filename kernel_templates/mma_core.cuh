// The int8 core for sm_80 and every later GPU: one tile for each block, cp.async stages, and mma.sync.
#pragma once

#include "core.cuh"

namespace tuned::kernels {

template <class Config>
class MmaCore {
 public:
  using Arguments = CoreArguments;
  static constexpr int kThreads = mma_threads(Config::kTileM, Config::kTileN);
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    const Tile tile = Shared::locate(arguments, blockIdx.x, 0);
    const u32 warp_row = threadIdx.x / 32 / kWarpsN * kWarpRows;
    const u32 warp_col = threadIdx.x / 32 % kWarpsN * kWarpCols;

    for (u32 step = 0; step < kStages - 1; ++step) load(arguments, tile, step);
    Sums sums = {};
#pragma unroll 1
    for (u32 step = 0; step < tile.steps; ++step) {
      // After the barrier this step's stage is whole, and nobody still reads the last one, which is filled next.
      wait_for_copies<kStages - 2>();
      __syncthreads();
      load(arguments, tile, step + kStages - 1);
#pragma unroll
      for (int half = 0; half < 2 * Config::kSlabs; ++half)
        multiply_half(sums, stage_of(step), half, warp_row, warp_col);
    }
#pragma unroll
    for (int down = 0; down < kDown; ++down) {
      Shared::store(arguments, tile, tile.row + warp_row + 16 * down, tile.col + warp_col, sums[down]);
    }
  }

 private:
  using Shared = Core<Config>;
  using Tile = typename Shared::Tile;
  static constexpr int kStages = Config::kStages;
  static constexpr int kWarpsN = mma_warps_n(Config::kTileN);
  static constexpr int kWarpRows = Config::kTileM / (kThreads / 32 / kWarpsN);
  static constexpr int kWarpCols = Config::kTileN / kWarpsN;
  static constexpr int kDown = kWarpRows / 16;
  static constexpr int kAcross = kWarpCols / 16;
  using Sums = u32[kDown][Config::kDiagonals][kWarpCols / 2];

  TUNED_INLINE static u32 stage_of(u32 step) {
    return shared_address(shared_memory()) + step % kStages * Shared::kStageBytes;
  }

  /// Commits a group even past the last step, so that the count of pending groups stays the same.
  TUNED_INLINE static void load(const Arguments& arguments, const Tile& tile, u32 step) {
    if (step < tile.steps) {
      const u32 stage = stage_of(step);
      Shared::for_each_run(arguments, tile, step, [&](u32 offset, const u8* from, auto bytes, auto /*is_a*/) {
        constexpr u32 kBytes = decltype(bytes)::value;
#pragma unroll
        for (u32 pass = 0; pass < kBytes; pass += 16 * kThreads) {
          const u32 at = pass + 16 * threadIdx.x;
          if (kBytes % (16 * kThreads) == 0 || at < kBytes) copy_async(stage + offset + at, from + at);
        }
      });
    }
    commit_copies();
  }

  /// The products of 32 values of k. One load of 16 rows of B serves two instructions, with its even and odd registers.
  TUNED_INLINE static void multiply_half(Sums& sums, u32 stage, int half, u32 warp_row, u32 warp_col) {
    u32 a[Config::kAPlanes][kDown][4];
    u32 b[Config::kBPlanes][kAcross][4];
    load_fragments(a, stage + Shared::offset_a(half / 2, 0), Shared::kSlabBytesA, warp_row, half % 2);
    load_fragments(b, stage + Shared::offset_b(half / 2, 0), Shared::kSlabBytesB, warp_col, half % 2);
    Shared::for_each_product([&](auto i, auto j) {
      constexpr int kI = decltype(i)::value;
      constexpr int kJ = decltype(j)::value;
#pragma unroll
      for (int down = 0; down < kDown; ++down) {
#pragma unroll
        for (int eight = 0; eight < 2 * kAcross; ++eight) {
          const u32(&pair)[4] = b[kJ][eight / 2];
          mma<Shared::template kSignedA<kI>, Shared::template kSignedB<kJ>>(
              sums[down][kI + kJ] + 4 * eight, a[kI][down], pair[eight % 2], pair[eight % 2 + 2]);
        }
      }
    });
  }

  template <int kPlanes, int kCount>
  TUNED_INLINE static void load_fragments(u32 (&to)[kPlanes][kCount][4], u32 slab, u32 plane_bytes, u32 row, int half) {
    const u32 first = slab + Shared::fragment_offset(row, half);
#pragma unroll
    for (int plane = 0; plane < kPlanes; ++plane) {
#pragma unroll
      for (int i = 0; i < kCount; ++i) load_matrices(to[plane][i], first + plane * plane_bytes + i * 16 * kSlabDepth);
    }
  }
};

}  // namespace tuned::kernels
