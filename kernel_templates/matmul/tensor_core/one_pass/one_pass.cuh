// A product of limbs that reads A where it lies, and B too unless that was packed. Blocks are persistent: while some
// warps multiply or write a tile, others load the next ones.
#pragma once

#include "matmul/tensor_core/one_pass/copier.cuh"
#include "matmul/tensor_core/one_pass/cutter.cuh"
#include "matmul/tensor_core/one_pass/multiplier.cuh"

namespace tuned::kernels {

/// Config: kCopyingThreads, kTileM, kTeams, kCols and kDepth, as in OnePassTile; kStages and kBlocksPerProcessor;
/// kPacksB and kFolded; the sides A and B; kWgmma, and for that kSpan, kOverlaps, kSharesRegisters and
/// kComputingRegisters; and what Diagonals needs.
template <class Config>
struct OnePass {
  using Arguments = OnePassArguments;
  using Plan = Schedule<Config>;
  static constexpr int kThreads = Plan::layout().threads();
  static constexpr int kBlocksPerProcessor = Config::kBlocksPerProcessor;

  TUNED_INLINE static void run(const Arguments& arguments) {
    if constexpr (Plan::layout().zero_planes > 0) clear_zero_planes();
    Plan::Stages::open(2 * Config::kCopyingThreads, Plan::layout().computing_threads());
    wait_for_previous_kernel();
    if (threadIdx.x < Config::kCopyingThreads) {
      if constexpr (Config::kSharesRegisters) shrink_registers<kCopyingRegisters>();
      Copier<Config>().run(arguments);
    } else if (threadIdx.x >= Plan::layout().loading_threads()) {
      if constexpr (Config::kSharesRegisters) grow_registers<Config::kComputingRegisters>();
      Multiplier<Config>().run(arguments);
    } else if constexpr (!Config::kPacksB) {
      if constexpr (Config::kSharesRegisters) shrink_registers<kCuttingRegisters>();
      Cutter<Config>().run(arguments);
    }
  }

 private:
  TUNED_INLINE static void clear_zero_planes() {
    constexpr OnePassTile kTile = Plan::layout();
    constexpr u32 kGaps = kTile.teams * kTile.depth / kChunkBytes + 1;
    constexpr u32 kGapChunks = kTile.zero_planes * kTile.cols;
    for (u32 index = threadIdx.x; index < Config::kStages * kGaps * kGapChunks; index += kThreads) {
      const u32 gap = index / kGapChunks;
      u8* first = shared_memory() + gap / kGaps * kTile.stage_bytes() + kTile.zeros_offset();
      reinterpret_cast<Vector<u32, 4>*>(first + gap % kGaps * kTile.chunk_stride())[index % kGapChunks] = {};
    }
    publish_to_wgmmas();
  }
};

}  // namespace tuned::kernels
