// A product of limbs that reads A where it lies, and B too unless that was packed. Blocks are persistent: while some
// warps multiply or write a tile, others load the next ones.
#pragma once

#include "matmul/tensor_core/one_pass/loader.cuh"
#include "matmul/tensor_core/one_pass/multiplier.cuh"

namespace tuned::kernels {

/// Config: kWgmma, kTileM, kTeams, kCols and kDepth, as in OnePassTile; kStages; kPacksB and kFolded; the sides A and
/// B; the registers of each role, with wgmma; and what Diagonals needs.
template <class Config>
struct OnePass {
  using Arguments = OnePassArguments;
  using Plan = Schedule<Config>;
  static constexpr int kThreads = Plan::layout().threads();
  static constexpr int kBlocksPerProcessor = Config::kBlocksPerProcessor;

  TUNED_INLINE static void run(const Arguments& arguments) {
    Plan::Stages::open(Plan::kLoaders, kThreads - Plan::kLoaders);
    wait_for_previous_kernel();
    if (threadIdx.x < Plan::kLoaders) {
      if constexpr (Config::kLoaderRegisters != 0) shrink_registers<Config::kLoaderRegisters>();
      Loader<Config>().run(arguments);
    } else {
      if constexpr (Config::kLoaderRegisters != 0) grow_registers<Config::kMultiplierRegisters>();
      Multiplier<Config>().run(arguments);
    }
  }
};

}  // namespace tuned::kernels
