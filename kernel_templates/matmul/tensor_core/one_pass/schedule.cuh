// What all roles of the one-pass kernel know: the tiles that fall to a block, and where their operands are staged.
#pragma once

#include "matmul/tensor_core/one_pass/arguments.cuh"
#include "matmul/tensor_core/one_pass/raw_tile.cuh"
#include "matmul/tensor_core/ring.cuh"

namespace tuned::kernels {

template <class Config>
struct Schedule {
  TUNED_INLINE static constexpr OnePassTile layout() {
    return {Config::kCopyingThreads,
            Config::kTileM,
            Config::kTeams,
            Config::kCols,
            Config::kDepth,
            sizeof(typename Config::A::T),
            Config::kPacksB ? 0 : sizeof(typename Config::B::T),
            Config::kBPlanes,
            Config::kFolded ? 0 : Config::kSpan - 1};
  }
  static constexpr int kTileN = Config::kTeams * Config::kCols;
  static constexpr int kStageBytes = layout().stage_bytes();
  using Stages = Ring<Config::kStages, kStageBytes, 1, layout().cutting_threads()>;
  using TileA = RawTile<typename Config::A, Config::kTileM, Config::kDepth>;
  using TileB = RawTile<typename Config::B, kTileN, Config::kDepth>;

  /// B's planes go round the stages at their own pace: only the first tile of a run brings new ones, and the others use
  /// those again. Between the last use of a place and the next filling lie at least as many steps as there are stages,
  /// so a stage that is empty of A always has a place for B.
  class PlanesPlace {
   public:
    [[nodiscard]] TUNED_INLINE u32 offset() const { return offset_ + layout().planes_offset(); }
    TUNED_INLINE void advance() {
      offset_ = offset_ == (Config::kStages - 1) * kStageBytes ? 0 : offset_ + kStageBytes;
    }

   private:
    u32 offset_ = 0;
  };

  struct Run {
    u32 batch;
    u32 split;
    u32 row;
    u32 end_row;
    u32 col;
    u32 first_k;
    u32 depth;
  };

  template <class Body>
  TUNED_INLINE static void for_each_run(const OnePassArguments& arguments, const Body& body) {
#pragma unroll 1
    for (u32 index = blockIdx.x; index < arguments.runs; index += gridDim.x) {
      u32 rest = index;
      const u32 first = arguments.first_count.take_remainder(rest);
      const u32 second = arguments.second_count.take_remainder(rest);
      const u32 batch = arguments.batches.take_remainder(rest);
      const u32 row = (arguments.n_first ? second : first) * arguments.run_rows;
      const u32 first_k = rest * arguments.k_per_split;
      body(Run{batch, rest, row, smaller(row + arguments.run_rows, u32(arguments.shape.m)),
               (arguments.n_first ? first : second) * kTileN, first_k,
               smaller(arguments.k_per_split, u32(arguments.shape.k) - first_k)});
    }
  }
};

}  // namespace tuned::kernels
