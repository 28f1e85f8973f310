// What all forms of the mainloop share: the order of tiles, the layout of a stage, and the way out for sums.
//
// A mainloop loads every plane of a tile once, and sums the products of planes i and j into diagonal i + j. For limbs
// that is the long multiplication of the elements. Floats have one plane, and residues one for each layer's modulus.
#pragma once

#include "matmul/tensor_core/bytes.cuh"
#include "matmul/tensor_core/fragment.cuh"

namespace tuned::kernels {

/// Config: kTileM, kTileN, kSlabs and kStages; kClusterM and kClusterN; kAPlanes, kBPlanes and kDiagonals; types TopA
/// and TopB, of the top planes, below which all are u8; kResidues, or else what a Fragment needs, and the
/// kTurningWarps that have shared memory from kTurnOffset on.
template <class Config>
struct Mainloop {
  static constexpr int kTileM = Config::kTileM;
  static constexpr int kTileN = Config::kTileN;
  static constexpr int kSlabs = Config::kSlabs;
  static constexpr int kAPlanes = Config::kAPlanes;
  static constexpr int kBPlanes = Config::kBPlanes;
  static constexpr int kDiagonals = Config::kDiagonals;
  static constexpr bool kDoubles = kIsSame<typename Config::TopA, f64>;
  /// One sum of the tensor cores.
  using Word = Select<kDoubles, f64, u32>;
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

  /// How many planes of B, from the lowest, meet plane i of A in a diagonal that counts.
  TUNED_INLINE static constexpr int partners_of(int i) { return smaller(kBPlanes, kDiagonals - i); }
  template <int kPlane>
  using ElementA = Select<kPlane == kAPlanes - 1, typename Config::TopA, u8>;
  template <int kPlane>
  using ElementB = Select<kPlane == kBPlanes - 1, typename Config::TopB, u8>;

  /// A lane's address for load_matrices() of the 16 rows from `row`, a multiple of 8, in one half of a slab. The
  /// registers are in the order that A needs: the first chunk of both eights of rows, and then the second.
  TUNED_INLINE static u32 fragment_offset(u32 row, int half) {
    return swizzled_offset(row + threadIdx.x % 16, 2 * half + threadIdx.x / 16 % 2);
  }

  /// Takes a warp's sums for the 16 rows from `row` and the 2 kSums columns from `col`.
  template <int kSums>
  TUNED_INLINE static void store(const MainloopArguments& arguments, const Tile& tile, u32 row, u32 col,
                                 const Word (&sums)[kDiagonals][kSums]) {
    if constexpr (Config::kResidues) {
      store_residues(arguments, tile, row, col, sums[0]);
    } else {
      using Part = Fragment<Config, kSums>;
      typename Part::Sums totals;
#pragma unroll
      for (int i = 0; i < kSums; ++i) {
        auto& total = totals[i / Part::kCount][Part::index_of(i % Part::kCount)];
        if constexpr (kIsFloat<typename Config::C>) {
          total = bits_as<typename Part::Sum>(sums[0][i]);
        } else {
          total = join(sums, i, arguments.targets.outputs[0].modulus);
        }
      }
      const u32 batch = tile.layer * arguments.batch + tile.batch;
      if constexpr (Config::kTurningWarps > 0) {
        const u32 offset =
            Config::kTurnOffset + threadIdx.x / 32 % Config::kTurningWarps * turn_bytes(sizeof(typename Part::Sum));
        Part::turn_and_store(arguments.targets, batch, row, col, totals,
                             reinterpret_cast<typename Part::Sum*>(shared_memory() + offset));
      } else {
        Part::store(arguments.targets, batch, row, col, totals);
      }
    }
  }

 private:
  /// The sum of diagonal d times 256^d. The host keeps k so small that each diagonal whose upper bits count is exact:
  /// as an i32 if any plane is signed, and else as a u32.
  template <int kSums>
  TUNED_INLINE static u64 join(const u32 (&sums)[kDiagonals][kSums], int index, const Modulus& modulus) {
    constexpr bool kSigned = kIsSigned<typename Config::TopA> || kIsSigned<typename Config::TopB>;
    i64 halves[2] = {};
#pragma unroll
    for (int d = 0; d < kDiagonals; ++d) {
      const i64 diagonal = kSigned ? i64(i32(sums[d][index])) : i64(sums[d][index]);
      halves[d / 4] += diagonal * (1 << d % 4 * 8);
    }
    const u64 low = u64(halves[0]) + (u64(halves[1]) << 32);
    if constexpr (!Config::kModular) {
      return low;
    } else if constexpr (kDiagonals <= 4) {
      return modulus.remainder_of(halves[0]);
    } else {
      return modulus.reduce(modulus.remainder_of((halves[1] + (halves[0] >> 32)) >> 32), low);
    }
  }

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
