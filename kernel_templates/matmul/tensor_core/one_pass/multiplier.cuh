// The computing warps of the one-pass kernel. Each cuts its 16 rows of A into limbs, in registers, and multiplies
// those.
#pragma once

#include "matmul/tensor_core/diagonals.cuh"
#include "matmul/tensor_core/one_pass/schedule.cuh"

namespace tuned::kernels {

/// If Config::kFolded, B has planes of its own for each plane of A, one for each diagonal.
template <class Config>
class Multiplier {
 public:
  TUNED_INLINE void run(const OnePassArguments& arguments) {
    Plan::for_each_run(arguments, [&](const typename Plan::Run& run) {
      const auto first_planes = planes_;
#pragma unroll 1
      for (u32 row = run.row; row < run.end_row; row += Config::kTileM) {
        planes_ = first_planes;
        Sums sums = {};
        multiply_tile(sums, divide_up(run.depth, Config::kDepth));
        Long::join_and_store(arguments.targets, run.split * u32(arguments.shape.batch) + run.batch, row + warp_row(),
                             run.col + team() * kCols, sums);
      }
    });
  }

 private:
  using Plan = Schedule<Config>;
  using Long = Diagonals<Config>;
  static constexpr int kCols = Config::kCols;
  static constexpr int kSlices = Config::kDepth / kSliceDepth;
  static constexpr int kAPlanes = Config::kAPlanes;
  static constexpr int kDiagonals = Config::kDiagonals;
  static constexpr int kLineBytes = Plan::layout().line_bytes();
  static constexpr int kChunkStride = Plan::layout().chunk_stride();
  using Sums = u32[kDiagonals][kCols / 2];
  using Fragments = u32[kAPlanes][4];

  TUNED_INLINE static u32 warp() { return (threadIdx.x - Plan::kLoaders) / 32; }
  TUNED_INLINE static u32 warp_row() { return warp() * 16 % Config::kTileM; }
  TUNED_INLINE static u32 team() { return Config::kTeams == 1 ? 0 : warp() * 16 / Config::kTileM; }

  TUNED_INLINE void multiply_tile(Sums& sums, u32 steps) {
    if constexpr (Config::kWgmma) pin_all(sums);
#pragma unroll 1
    for (u32 step = 0; step < steps;) {
      multiply_step(sums, step++ == 0);
      // Wgmmas read their registers while the next ones are cut, so the loop must have two sets.
      if constexpr (Config::kWgmma && kSlices == 1 && Config::kOverlaps) {
        if (step++ == steps) break;
        multiply_step(sums, false);
      }
    }
    if constexpr (Config::kWgmma && Config::kOverlaps) {
      wait_for_wgmmas<0>();
      ring_.release_previous();
    }
    if constexpr (Config::kWgmma) pin_all(sums);
  }

  TUNED_INLINE void multiply_step(Sums& sums, bool is_first) {
    ring_.wait_until_full();
    const u32 planes = planes_.offset() + team() * Plan::layout().team_stride();
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
      Fragments a;
      cut(a, slice * kSliceDepth);
      if constexpr (Config::kWgmma) {
        begin_wgmmas();
        multiply_as_warpgroup(sums, a, planes + 2 * slice * kChunkStride);
        commit_wgmmas();
        if (Config::kOverlaps || slice + 1 < kSlices)
          wait_for_wgmmas<1>();
        else
          wait_for_wgmmas<0>();
        if (Config::kOverlaps && slice == 0 && !is_first) ring_.release_previous();
      } else {
        multiply_as_warp(sums, a, planes + 2 * slice * kChunkStride);
      }
    }
    planes_.advance();
    ring_.advance();
    if constexpr (!Config::kWgmma || !Config::kOverlaps) ring_.release_previous();
  }

  /// Lane 4 g + t takes rows g and g + 8; or, where neighbours in memory are rows, 2 g and 2 g + 1.
  TUNED_INLINE void cut(Fragments& a, int k) const {
    const typename Plan::TileA tile(ring_.offset());
    constexpr int kTogether = Config::kPairsRows ? 2 : 1;
#pragma unroll
    for (int word = 0; word < 4; word += kTogether) {
      const auto limbs = tile.template cut<kTogether>(warp_row() + threadIdx.x % 32 / 4 * kTogether,
                                                      threadIdx.x % 4 * 4, word % 2 * 8, k + word / 2 * kChunkBytes);
#pragma unroll
      for (int i = 0; i < kTogether * kAPlanes; ++i) {
        a[i % kAPlanes][word + i / kAPlanes] = limbs.words[i / kAPlanes][i % kAPlanes];
      }
    }
  }

  TUNED_INLINE static void multiply_as_warpgroup(Sums& sums, const Fragments& a, u32 planes) {
    const u64 first = chunks_descriptor(shared_address(shared_memory()) + planes, kChunkStride);
    unroll<kAPlanes>([&](auto i) {
      constexpr int kI = decltype(i)::value;
      using A = typename Long::template ElementA<kI>;
      if constexpr (Config::kFolded) {
        multiply_folded<A, 0>(sums, a[kI], first + kI * kDiagonals * kLineBytes / 16);
      } else {
        unroll<Long::partners_of(kI)>([&](auto j) {
          constexpr int kJ = decltype(j)::value;
          wgmma<A, typename Long::template ElementB<kJ>, kCols / 2>(sums[kI + kJ], a[kI], first + kJ * kLineBytes / 16);
        });
      }
    });
  }

  /// The planes for one plane of A follow each other, as their diagonals do, so one instruction takes several.
  template <class A, int kFirst>
  TUNED_INLINE static void multiply_folded(Sums& sums, const u32 (&a)[4], u64 planes) {
    if constexpr (kFirst < kDiagonals) {
      constexpr int kLeft = kDiagonals - kFirst;
      constexpr int kTogether = smaller(kLeft == 8 ? 8 : kLeft >= 4 ? 4 : kLeft, Config::kWidest / kCols);
      wgmma<A, u8, kTogether * kCols / 2>(&sums[0][0] + kFirst * kCols / 2, a, planes + kFirst * kLineBytes / 16);
      multiply_folded<A, kFirst + kTogether>(sums, a, planes);
    }
  }

  TUNED_INLINE static void multiply_as_warp(Sums& sums, const Fragments& a, u32 planes) {
    const u32* words = reinterpret_cast<const u32*>(shared_memory() + planes) + threadIdx.x % 32;
    unroll<Config::kBPlanes>([&](auto j) {
      constexpr int kJ = decltype(j)::value;
#pragma unroll
      for (int eight = 0; eight < kCols / 8; ++eight) {
        const u32* first = words + kJ * kLineBytes / 4 + eight * 32;
        const u32 b[] = {first[0], first[kChunkStride / 4]};
        unroll<Config::kFolded ? 1 : smaller(kAPlanes, kDiagonals - kJ)>([&](auto turn) {
          constexpr int kI = Config::kFolded ? kJ / kDiagonals : decltype(turn)::value;
          constexpr int kDiagonal = Config::kFolded ? kJ % kDiagonals : kI + kJ;
          mma<typename Long::template ElementA<kI>, typename Long::template ElementB<kJ>>(sums[kDiagonal] + 4 * eight,
                                                                                          a[kI], b[0], b[1]);
        });
      }
    });
  }

  typename Plan::Stages ring_;
  typename Plan::PlanesPlace planes_;
};

}  // namespace tuned::kernels
