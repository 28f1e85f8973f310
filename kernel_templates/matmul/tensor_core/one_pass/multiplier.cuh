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
    if (Config::kX / 2 != 0 && warp() >= 4) {
      ring_.wait_until_ready();
      for (i64 t = clock_cycles(); clock_cycles() - t < (Config::kX / 2 == 1 ? 600 : 1700);) {
      }
    }
    Plan::for_each_run(arguments, [&](const typename Plan::Run& run) {
      const auto first_planes = planes_;
#pragma unroll 1
      for (u32 row = run.row; row < run.end_row; row += Config::kTileM) {
        planes_ = first_planes;
        Sums sums = {};
        multiply_tile(sums, int(run.depth), row == run.row);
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

  TUNED_INLINE static u32 warp() { return (threadIdx.x - Plan::layout().loading_threads()) / 32; }
  TUNED_INLINE static u32 warp_row() { return warp() * 16 % Config::kTileM; }
  TUNED_INLINE static u32 team() { return Config::kTeams == 1 ? 0 : warp() * 16 / Config::kTileM; }

  TUNED_INLINE void multiply_tile(Sums& sums, int depth, bool has_new_planes) {
    pin_all(sums);
#pragma unroll 1
    for (int k = 0; k < depth; k += Config::kDepth) {
      multiply_step(sums, k == 0, has_new_planes);
      // Wgmmas read their registers while the next ones are cut, so the loop must have two sets.
      if constexpr (Config::kOverlaps && kSlices == 1) {
        if ((k += Config::kDepth) >= depth) break;
        multiply_step(sums, false, has_new_planes);
      }
    }
    if constexpr (Config::kOverlaps) {
      wait_for_wgmmas<0>();
      ring_.release_previous();
    }
    pin_all(sums);
  }

  TUNED_INLINE void multiply_step(Sums& sums, bool is_first, bool has_new_planes) {
    ring_.wait_until_ready();
    if (Config::kWgmma && Config::kPacksB && has_new_planes) publish_to_wgmmas();
    const u32 planes = planes_.offset() + team() * Plan::layout().team_stride();
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
      Fragments a;
      cut(a, slice * kSliceDepth);
      if constexpr (Config::kWgmma) {
        multiply_as_warpgroup(sums, a, planes + 2 * slice * kChunkStride);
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
    if constexpr (!Config::kOverlaps) ring_.release_previous();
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
    begin_wgmmas();
    unroll<kAPlanes>([&](auto i) { multiply_plane<decltype(i)::value, 0>(sums, a[i.value], first); });
    commit_wgmmas();
  }

  /// A narrow wgmma takes as long to issue as a wide one. B's planes follow each other as the diagonals do, so one
  /// instruction spans up to kSpan of them. Those on the same sums must have one shape, so some reach into zeros.
  template <int kPlane, int kDiagonal>
  TUNED_INLINE static void multiply_plane(Sums& sums, const u32 (&a)[4], u64 planes) {
    if constexpr (kDiagonal < kDiagonals) {
      constexpr int kLeft = kDiagonals - kDiagonal;
      constexpr int kSpan = smaller(Config::kSpan, kLeft >= 8 ? 8 : kLeft >= 4 ? 4 : smaller(kLeft, 2));
      constexpr int kFirst = Config::kFolded ? kPlane * kDiagonals + kDiagonal : kDiagonal - kPlane;
      if constexpr (kFirst + kSpan > 0 && kFirst < Config::kBPlanes) {
        wgmma<typename Long::template ElementA<kPlane>, typename Long::template ElementB<kFirst>, kSpan * kCols / 2>(
            &sums[0][0] + kDiagonal * kCols / 2, a, planes + kFirst * kLineBytes / 16);
      }
      multiply_plane<kPlane, kDiagonal + kSpan>(sums, a, planes);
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
