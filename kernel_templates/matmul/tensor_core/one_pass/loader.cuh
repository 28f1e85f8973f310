// The loading warps of the one-pass kernel. They copy A as it lies, and bring B's planes: packed, or cut on the spot.
#pragma once

#include "matmul/tensor_core/one_pass/schedule.cuh"

namespace tuned::kernels {

/// A step's copies are one group. It is handed over kLag steps after it was started, so that many are on their way.
template <class Config>
class Loader {
 public:
  TUNED_INLINE void run(const OnePassArguments& arguments) {
    const bool chunks_a = Plan::TileA::has_chunks(arguments.a);
    const bool chunks_b = TileB::has_chunks(arguments.b);
    Plan::for_each_run(arguments, [&](const Run& run) {
#pragma unroll 1
      for (u32 row = run.row; row < run.end_row; row += Config::kTileM) {
        const auto* a = arguments.a.at<const typename Config::A::T>(run.batch, row, run.first_k);
        const auto* b = arguments.b.at<const typename Config::B::T>(run.batch, run.col, run.first_k);
        const u8* planes = arguments.b_planes.at(run.batch, 0, run.first_k / kChunkBytes, run.col);
        const int cols = int(arguments.shape.n) - int(run.col);
#pragma unroll 1
        for (int k_left = int(run.depth); k_left > 0; k_left -= kDepth) {
          hand_over();
          filling_.wait_until_empty();
          typename Plan::TileA(filling_.offset())
              .template copy<kThreads>(arguments.a, a, int(run.end_row - row), k_left, chunks_a);
          if (row == run.row) {
            if constexpr (Config::kPacksB) {
              copy_planes(planes, arguments.b_planes.plane_stride, cols);
            } else {
              raw_b(filling_).template copy<kThreads>(arguments.b, b, cols, k_left, chunks_b);
              with_b_ |= 1;
            }
          }
          started_ |= 1;
          end_step();
          filling_.advance();
          a += kDepth * arguments.a.col_stride;
          b += kDepth * arguments.b.col_stride;
          planes += kDepth / kChunkBytes * arguments.b_planes.slab_stride;
        }
      }
    });
#pragma unroll 1
    for (int step = 0; step < kLag; ++step) {
      hand_over();
      end_step();
    }
  }

 private:
  using Plan = Schedule<Config>;
  using Run = typename Plan::Run;
  using Stages = typename Plan::Stages;
  static constexpr int kThreads = Plan::kLoaders;
  static constexpr int kDepth = Config::kDepth;
  static constexpr int kCols = Config::kCols;
  static constexpr int kLag = Config::kLag;
  using TileB = RawTile<typename Config::B, Plan::kTileN, kDepth>;

  TUNED_INLINE static TileB raw_b(const Stages& ring) { return TileB(ring.offset() + Plan::layout().raw_b_offset()); }

  TUNED_INLINE void end_step() {
    commit_copies();
    started_ <<= 1;
    with_b_ <<= 1;
  }

  TUNED_INLINE void hand_over() {
    if ((started_ >> kLag & 1) == 0) return;
    wait_for_copies<kLag - 1>();
    if constexpr (!Config::kPacksB) {
      // This also keeps a thread from copying over a raw tile that another still cuts.
      sync_first_threads<kThreads>();
      if ((with_b_ >> kLag & 1) != 0) cut_planes();
    }
    if constexpr (Config::kWgmma) publish_to_wgmmas();
    handing_.end_filling();
    handing_.advance();
  }

  /// Columns are packed in whole groups, since they are shuffled within those.
  TUNED_INLINE void copy_planes(const u8* first, i64 line_stride, int cols) {
    constexpr int kGroup = 4 * Config::kRunWidth;
    const u32 to = shared_address(shared_memory()) + planes_.offset();
#pragma unroll
    for (int team = 0; team < Config::kTeams; ++team) {
      share_pieces<kDepth / kChunkBytes * Config::kBPlanes, kCols, kThreads>([&](int line, int col, int first_line,
                                                                                 int first_col) {
        const u8* from = first + (first_line * line_stride + first_col * kChunkBytes) + line * line_stride;
        copy_or_clear_async<kChunkBytes>(
            to + team * Plan::layout().team_stride() + ((line + first_line) * kCols + col + first_col) * kChunkBytes,
            from + (team * kCols + col) * kChunkBytes, (team * kCols + col + first_col) / kGroup * kGroup < cols);
      });
    }
    planes_.advance();
  }

  /// A thread makes one chunk of each plane at a time. Neighbours write neighbouring chunks.
  TUNED_INLINE void cut_planes() {
    constexpr OnePassTile kTile = Plan::layout();
    share_pieces<kDepth / kChunkBytes, Plan::kTileN, kThreads>([&](int line, int col, int first_line, int first_col) {
      Vector<u32, 4> chunks[Config::kBPlanes];
#pragma unroll
      for (int word = 0; word < 4; ++word) {
        const auto limbs = raw_b(handing_).template cut<1>(
            unshuffled_row(first_col, Config::kRunWidth), first_line * kChunkBytes, col, line * kChunkBytes + 4 * word);
#pragma unroll
        for (int plane = 0; plane < Config::kBPlanes; ++plane) chunks[plane].at[word] = limbs.words[0][plane];
      }
      const u32 place = col + first_col;
      u8* to = shared_memory() + planes_.offset() + place / kCols * kTile.team_stride() +
               (line + first_line) * kTile.chunk_stride() + place % kCols * kChunkBytes;
#pragma unroll
      for (int plane = 0; plane < Config::kBPlanes; ++plane) {
        *reinterpret_cast<Vector<u32, 4>*>(to + plane * kTile.line_bytes()) = chunks[plane];
      }
    });
    planes_.advance();
  }

  Stages filling_;
  Stages handing_;
  typename Plan::PlanesPlace planes_;
  /// Bit i tells of the step that is i steps back: whether there was one, and whether it copied a raw tile of B.
  u32 started_ = 0;
  u32 with_b_ = 0;
};

}  // namespace tuned::kernels
