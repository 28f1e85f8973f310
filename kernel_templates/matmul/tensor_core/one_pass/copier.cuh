// The copying warps of the one-pass kernel. They never wait for their copies, so every empty stage is on its way.
#pragma once

#include "matmul/tensor_core/one_pass/schedule.cuh"

namespace tuned::kernels {

template <class Config>
class Copier {
 public:
  TUNED_INLINE void run(const OnePassArguments& arguments) {
    const bool chunks_a = TileA::has_chunks(arguments.a);
    const bool chunks_b = TileB::has_chunks(arguments.b);
    Plan::for_each_run(arguments, [&](const typename Plan::Run& run) {
#pragma unroll 1
      for (u32 row = run.row; row < run.end_row; row += Config::kTileM) {
        const auto* a = arguments.a.at<const typename TileA::T>(run.batch, row, run.first_k);
        const auto* b = arguments.b.at<const typename TileB::T>(run.batch, run.col, run.first_k);
        const u8* planes = arguments.b_planes.at(run.batch, 0, run.first_k / kChunkBytes, run.col);
        const int cols = int(arguments.shape.n) - int(run.col);
#pragma unroll 1
        for (int k_left = int(run.depth); k_left > 0; k_left -= kDepth, ring_.advance()) {
          ring_.wait_until_empty();
          if (row == run.row && Config::kPacksB) copy_planes(planes, arguments.b_planes.plane_stride, cols);
          if (row == run.row && !Config::kPacksB) {
            TileB(ring_.offset() + Plan::layout().raw_b_offset())
                .template copy<kThreads>(arguments.b, b, cols, k_left, chunks_b);
          }
          TileA(ring_.offset()).template copy<kThreads>(arguments.a, a, int(run.end_row - row), k_left, chunks_a);
          ring_.end_filling();
          a += kDepth * arguments.a.col_stride;
          b += kDepth * arguments.b.col_stride;
          planes += kDepth / kChunkBytes * arguments.b_planes.slab_stride;
        }
      }
    });
    commit_copies();
    wait_for_copies<0>();
  }

 private:
  using Plan = Schedule<Config>;
  using TileA = typename Plan::TileA;
  using TileB = typename Plan::TileB;
  static constexpr int kThreads = Config::kCopyingThreads;
  static constexpr int kDepth = Config::kDepth;

  /// Columns are packed in whole groups, since they are shuffled within those.
  TUNED_INLINE void copy_planes(const u8* first, i64 plane_stride, int cols) {
    constexpr int kGroup = 4 * Config::kRunWidth;
    const u32 to = shared_address(shared_memory()) + planes_.offset();
#pragma unroll
    for (int chunk = 0; chunk < kDepth / kChunkBytes; ++chunk) {
      share_pieces<Config::kBPlanes, Plan::kTileN, kThreads>([&](int plane, int col, int first_plane, int first_col) {
        const u8* from = opaque(first + (first_plane * plane_stride + first_col * kChunkBytes));
        copy_or_clear_async<kChunkBytes>(
            to + Plan::layout().place(chunk, plane + first_plane, col + first_col),
            from + (chunk * Config::kBPlanes + plane) * opaque(plane_stride) + col * kChunkBytes,
            (col + first_col) / kGroup * kGroup < cols);
      });
    }
    planes_.advance();
  }

  typename Plan::Stages ring_;
  typename Plan::PlanesPlace planes_;
};

}  // namespace tuned::kernels
