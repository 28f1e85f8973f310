// What the mainloops over two packed operands share: the order of tiles, the layout of a stage, and the way out for
// sums. They load every plane of a tile once; with residues, that is one plane for each layer's modulus.
#pragma once

#include "matmul/tensor_core/bytes.cuh"
#include "matmul/tensor_core/diagonals.cuh"
#include "ptx/sm80.cuh"

namespace tuned::kernels {

/// Config: kTileM, kTileN, kSlabs and kStages; kClusterM and kClusterN; kResidues; and what Diagonals needs.
template <class Config>
struct Mainloop : Diagonals<Config> {
  using Diagonals<Config>::kAPlanes;
  using Diagonals<Config>::kBPlanes;
  static constexpr int kTileM = Config::kTileM;
  static constexpr int kTileN = Config::kTileN;
  static constexpr int kSlabs = Config::kSlabs;
  static constexpr int kStageBytes = mainloop_stage_bytes(kTileM, kTileN, kAPlanes, kBPlanes, kSlabs);
  static constexpr int kSlabBytesA = kTileM * kSlabDepth;
  static constexpr int kSlabBytesB = kTileN * kSlabDepth;

  /// Where a slab of a plane starts in its stage.
  TUNED_INLINE static constexpr u32 offset_a(int slab, int plane) { return (slab * kAPlanes + plane) * kSlabBytesA; }
  TUNED_INLINE static constexpr u32 offset_b(int slab, int plane) {
    return offset_a(kSlabs, 0) + (slab * kBPlanes + plane) * kSlabBytesB;
  }

  struct Tile {
    u32 batch;
    u32 layer;
    u32 row;
    u32 col;
    u32 first_step;
    u32 steps;
  };

  TUNED_INLINE static u32 unit_count(const MainloopArguments& arguments) {
    return arguments.units_m * arguments.units_n * arguments.layers * arguments.batch;
  }

  /// The tile of a unit that falls to the block of that rank. It may lie past the edge.
  TUNED_INLINE static Tile locate(const MainloopArguments& arguments, u32 unit, u32 rank) {
    const u32 per_product = arguments.units_m * arguments.units_n;
    const u32 product = unit / per_product;
    const u32 band = unit % per_product / (arguments.band_units * arguments.units_n) * arguments.band_units;
    const u32 height = smaller(arguments.band_units, arguments.units_m - band);
    const u32 within = unit % per_product - band * arguments.units_n;
    const u32 layer = product % arguments.layers;
    const u32 first_step = Config::kResidues ? 0 : layer * arguments.steps_per_layer;
    return {product / arguments.layers,
            layer,
            ((band + within % height) * Config::kClusterM + rank % Config::kClusterM) * kTileM,
            (within / height * Config::kClusterN + rank % Config::kClusterN) * kTileN,
            first_step,
            smaller(arguments.steps_per_layer, arguments.steps - first_step)};
  }

  /// Calls copy(offset in the stage, source, Index<bytes>, Index<is A>) for each run of memory in a step of a tile.
  template <class Copy>
  TUNED_INLINE static void for_each_run(const MainloopArguments& arguments, const Tile& tile, u32 step,
                                        const Copy& copy) {
    const u32 plane = Config::kResidues ? tile.layer : 0;
    const i64 first_slab = i64(tile.first_step + step) * kSlabs;
    const u8* a = arguments.a.at(tile.batch, plane, first_slab, tile.row);
    const u8* b = arguments.b.at(tile.batch, plane, first_slab, tile.col);
#pragma unroll
    for (int slab = 0; slab < kSlabs; ++slab, a += arguments.a.slab_stride, b += arguments.b.slab_stride) {
#pragma unroll
      for (int i = 0; i < kAPlanes; ++i) {
        copy(offset_a(slab, i), a + i * arguments.a.plane_stride, Index<kSlabBytesA>{}, Index<1>{});
      }
#pragma unroll
      for (int j = 0; j < kBPlanes; ++j) {
        copy(offset_b(slab, j), b + j * arguments.b.plane_stride, Index<kSlabBytesB>{}, Index<0>{});
      }
    }
  }

  /// Starts copying a run to shared memory with all `kThreads` threads of the block, if `wanted`.
  template <u32 kBytes, u32 kThreads>
  TUNED_INLINE static void copy_run(u32 to, const u8* from, bool wanted) {
#pragma unroll
    for (u32 pass = 0; pass < kBytes; pass += 16 * kThreads) {
      const u32 at = pass + 16 * threadIdx.x;
      copy_async(to + at, from + at, wanted && (kBytes % (16 * kThreads) == 0 || at < kBytes));
    }
  }

  /// A lane's address for load_matrices() of the 16 rows from `row`, a multiple of 8, in one half of a slab. The
  /// registers are in the order that A needs: the first chunk of both eights of rows, and then the second.
  TUNED_INLINE static u32 fragment_offset(u32 row, int half) {
    return swizzled_offset(row + threadIdx.x % 16, 2 * half + threadIdx.x / 16 % 2);
  }

  /// Takes a warp's sums for the 16 rows from `row` and the 2 kSums columns from `col`.
  template <class Sums>
  TUNED_INLINE static void store(const MainloopArguments& arguments, const Tile& tile, u32 row, u32 col,
                                 const Sums& sums) {
    if constexpr (Config::kResidues) {
      store_residues(arguments, tile, row, col, sums[0]);
    } else {
      Diagonals<Config>::join_and_store(arguments.targets, tile.layer * arguments.batch + tile.batch, row, col, sums);
    }
  }

 private:
  template <int kSums>
  TUNED_INLINE static void store_residues(const MainloopArguments& arguments, const Tile& tile, u32 row, u32 col,
                                          const u32 (&sums)[kSums]) {
    const Residues& residues = arguments.residues;
    if (row / Residues::kRows >= residues.blocks_m) return;
    const Reducer reducer = arguments.reducers[tile.layer];
    u8* to = residues.block(tile.layer, tile.batch, row / Residues::kRows, col / Residues::kCols);
#pragma unroll
    for (int block = 0; block < kSums / 16; ++block) {
      u32 rests[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) rests[i] = residue_of(sums[16 * block + i], reducer);
      if (col / Residues::kCols + block < residues.blocks_n) {
        reinterpret_cast<Vector<u32, 4>*>(to + block * Residues::kBlockBytes)[threadIdx.x % 32] =
            gather_bytes(rests, 0);
      }
    }
  }
};

}  // namespace tuned::kernels
