// The cutting warps of the one-pass kernel. They turn tiles of B into planes, as packing would have.
#pragma once

#include "matmul/tensor_core/one_pass/schedule.cuh"

namespace tuned::kernels {

template <class Config>
class Cutter {
 public:
  TUNED_INLINE void run(const OnePassArguments& arguments) {
    Plan::for_each_run(arguments, [&](const typename Plan::Run& run) {
#pragma unroll 1
      for (u32 row = run.row; row < run.end_row; row += Config::kTileM) {
#pragma unroll 1
        for (int k_left = int(run.depth); k_left > 0; k_left -= Config::kDepth, ring_.advance()) {
          ring_.wait_until_filled();
          if (row == run.row) cut_planes();
          ring_.end_cutting();
        }
      }
    });
    watch_.report(arguments.flag);
  }

 private:
  using Plan = Schedule<Config>;
  /// A thread makes this many words of each plane at a time, which its few registers can hold.
  static constexpr int kWords = Config::kBPlanes > 4 ? 2 : 4;
  static constexpr int kParts = 4 / kWords;
  using Part = Vector<u32, kWords>;

  /// Neighbouring threads write neighbouring parts of chunks.
  TUNED_INLINE void cut_planes() {
    const typename Plan::TileB tile(ring_.offset() + Plan::layout().raw_b_offset());
    share_pieces<Config::kDepth / kChunkBytes, kParts * Plan::kTileN, Config::kCopyingThreads>(
        [&](int chunk, int part, int first_chunk, int first_part) {
          const u32 within = first_part % kParts * sizeof(Part);
          Part parts[Config::kBPlanes];
#pragma unroll
          for (int word = 0; word < kWords; ++word) {
            const auto limbs = tile.template cut<1>(
                unshuffled_row(first_part / kParts, Config::kRunWidth), first_chunk * kChunkBytes + within,
                unshuffled_row(part / kParts, Config::kRunWidth), chunk * kChunkBytes + 4 * word, watch_);
#pragma unroll
            for (int plane = 0; plane < Config::kBPlanes; ++plane) parts[plane].at[word] = limbs.words[0][plane];
          }
#pragma unroll
          for (int plane = 0; plane < Config::kBPlanes; ++plane) {
            const u32 place = Plan::layout().place(chunk + first_chunk, plane, (part + first_part) / kParts);
            *reinterpret_cast<Part*>(shared_memory() + planes_.offset() + place + within) = parts[plane];
          }
        });
    if constexpr (Config::kWgmma) publish_to_wgmmas();
    planes_.advance();
  }

  typename Plan::Stages ring_;
  typename Plan::PlanesPlace planes_;
  typename Plan::TileB::Watcher watch_;
};

}  // namespace tuned::kernels
