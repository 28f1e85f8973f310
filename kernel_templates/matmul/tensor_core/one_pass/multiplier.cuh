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
        if (row + warp_row() / kRowsTogether * kRowsTogether >= run.end_row ||
            run.col + team() * kCols >= u32(arguments.shape.n)) {
          sit_out(int(run.depth));
          continue;
        }
        Sums sums = {};
        multiply_tile(sums, int(run.depth), row == run.row);
        Long::join_and_store(arguments.targets, run.split * u32(arguments.shape.batch) + run.batch, row + warp_row(),
                             run.col + team() * kCols, sums);
      }
    });
    watch_.report(arguments.flag);
  }

 private:
  using Plan = Schedule<Config>;
  using Long = Diagonals<Config>;
  static constexpr int kCols = Config::kCols;
  static constexpr int kRowsTogether = Config::kWgmma ? 64 : 16;
  static constexpr int kSlices = Config::kDepth / kSliceDepth;
  static constexpr int kAPlanes = Config::kAPlanes;
  static constexpr int kDiagonals = Config::kDiagonals;
  static constexpr int kLineBytes = Plan::layout().line_bytes();
  static constexpr int kChunkStride = Plan::layout().chunk_stride();
  using Sums = u32[kDiagonals][kCols / 2];
  using Fragments = u32[kAPlanes][4];

  [[nodiscard]] TUNED_INLINE u32 warp_row() const { return warp_ * 16 % Config::kTileM; }
  [[nodiscard]] TUNED_INLINE u32 team() const { return Config::kTeams == 1 ? 0 : warp_ * 16 / Config::kTileM; }

  /// Warps whose part of a tile lies past the edge leave the tensor cores to the others.
  TUNED_INLINE void sit_out(int depth) {
#pragma unroll 1
    for (int k = 0; k < depth; k += Config::kDepth) {
      ring_.wait_until_ready();
      planes_.advance();
      ring_.advance();
      ring_.release_previous();
    }
  }

  TUNED_INLINE void multiply_tile(Sums& sums, int depth, bool has_new_planes) {
    pin_all(sums);
#pragma unroll 1
    for (int k = 0; k < depth; k += Config::kDepth) {
      ring_.wait_until_ready();
      const u32 planes = planes_.offset() + team() * Plan::layout().team_stride();
      if constexpr (Config::kWgmma) {
        if (Config::kPacksB && has_new_planes) publish_to_wgmmas();
        step_as_warpgroup(sums, planes, k == 0);
      } else {
        step_as_warp(sums, planes);
      }
      planes_.advance();
      ring_.advance();
      if constexpr (!Config::kOverlaps) ring_.release_previous();
    }
    if constexpr (Config::kOverlaps) {
      wait_for_wgmmas<0>();
      ring_.release_previous();
    }
    pin_all(sums);
  }

  /// Lane 4 g + t takes rows g and g + 8; or, where neighbours in memory are rows, 2 g and 2 g + 1.
  TUNED_INLINE void cut(Fragments& a, int k) {
    const typename Plan::TileA tile(ring_.offset());
    constexpr int kTogether = Config::kPairsRows ? 2 : 1;
#pragma unroll
    for (int word = 0; word < 4; word += kTogether) {
      const auto limbs =
          tile.template cut<kTogether>(warp_row() + threadIdx.x % 32 / 4 * kTogether, threadIdx.x % 4 * 4, word % 2 * 8,
                                       k + word / 2 * kChunkBytes, watch_);
#pragma unroll
      for (int i = 0; i < kTogether * kAPlanes; ++i) {
        a[i % kAPlanes][word + i / kAPlanes] = limbs.words[i / kAPlanes][i % kAPlanes];
      }
    }
  }

  /// One slice's wgmmas run while the next is cut. If that goes on across steps, a stage is released during the next.
  TUNED_INLINE void step_as_warpgroup(Sums& sums, u32 planes, bool is_first) {
    const u64 first = chunks_descriptor(shared_address(shared_memory()) + planes, kChunkStride);
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
      Fragments a;
      cut(a, slice * kSliceDepth);
      begin_wgmmas();
      unroll<kAPlanes>([&](auto i) {
        multiply_plane<decltype(i)::value, 0>(sums, a[i.value], first + 2 * slice * kChunkStride / 16);
      });
      commit_wgmmas();
      if (Config::kOverlaps || slice + 1 < kSlices) wait_for_wgmmas<1>();
      if (Config::kOverlaps && slice == 0 && !is_first) ring_.release_previous();
    }
    if constexpr (!Config::kOverlaps) wait_for_wgmmas<0>();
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

  TUNED_INLINE void step_as_warp(Sums& sums, u32 planes) {
#pragma unroll
    for (int slice = 0; slice < kSlices; ++slice) {
      Fragments a;
      cut(a, slice * kSliceDepth);
      multiply_slice(sums, a, planes + 2 * slice * kChunkStride);
    }
  }

  TUNED_INLINE static void multiply_slice(Sums& sums, const Fragments& a, u32 planes) {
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

  u32 warp_ = warp_index() - Plan::layout().loading_threads() / 32;
  typename Plan::Stages ring_;
  typename Plan::PlanesPlace planes_;
  typename Plan::TileA::Watcher watch_;
};

}  // namespace tuned::kernels
