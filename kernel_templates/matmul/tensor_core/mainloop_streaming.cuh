// The mainloop for a tall A and a narrow B. Only B is packed: A goes from memory to registers once, and is cut into
// limbs there.
#pragma once

#include "matmul/patch.cuh"
#include "matmul/tensor_core/encoders.cuh"
#include "matmul/tensor_core/mainloop.cuh"

namespace tuned::kernels {

/// A warp has 16 rows, and the block shares B. Lane 4 g + t takes chunk t of each slab, of rows 2 g and 2 g + 1 of A
/// and of row g in each eight of B; the order of k does not matter while both agree. Config has the side A, as Pack
/// takes it.
template <class Config>
class MainloopStreaming {
 public:
  using Arguments = MainloopArguments;
  static constexpr int kThreads = streaming_threads(Config::kTileM);
  static constexpr int kBlocksPerProcessor = Config::kBlocksPerProcessor;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    const PackSource& source = arguments.unpacked_a;
    const auto tile = Shared::locate(arguments, blockIdx.x, 0);
    const u32 warp_row = tile.row + threadIdx.x / 32 * 16;
    const i64 row = warp_row + threadIdx.x % 32 / 4 * 2;
    const bool vectors = Rows::has_vectors(source.view);

    copy_stage(arguments, tile, 0);
    Sums sums = {};
#pragma unroll 1
    for (u32 step = 0; step < tile.steps; ++step) {
      const i64 k = i64(tile.first_step + step) * kSlabDepth + threadIdx.x % 4 * 16;
      Rows rows;
      rows.load(source.view, source.view.at<typename Side::T>(tile.batch, row, k), source.rows - row, source.k - k,
                vectors);
      // After the barrier this step's stage is whole, and nobody still reads the other.
      wait_for_copies<0>();
      __syncthreads();
      copy_stage(arguments, tile, step + 1);
      Chunk a[2][Config::kAPlanes];
      encode(a, rows, arguments.targets.outputs[0].modulus);
      multiply(sums, a, stage_of(step));
    }
    Shared::store(arguments, tile, warp_row, tile.col, sums);
  }

 private:
  using Shared = Mainloop<Config>;
  using Side = typename Config::A;
  using Encoder = LimbEncoder<Side>;
  using Rows = Patch<typename Side::T, 2, Encoder::kDepth, Side::kAlongK>;
  using Sums = u32[Config::kDiagonals][Config::kTileN / 2];

  TUNED_INLINE static u8* stage_of(u32 step) {
    return shared_memory() + step % kStreamingStages * mainloop_stage_bytes(0, Config::kTileN, 0, Config::kBPlanes, 1);
  }

  TUNED_INLINE static void copy_stage(const Arguments& arguments, const typename Shared::Tile& tile, u32 step) {
#pragma unroll
    for (int j = 0; j < Config::kBPlanes; ++j) {
      Shared::template copy_run<Shared::kSlabBytesB, kThreads>(
          shared_address(stage_of(step)) + j * Shared::kSlabBytesB,
          arguments.b.at(tile.batch, j, tile.first_step + step, tile.col), step < tile.steps);
    }
    commit_copies();
  }

  TUNED_INLINE static void encode(Chunk (&a)[2][Config::kAPlanes], const Rows& rows, const Modulus& modulus) {
#pragma unroll
    for (int r = 0; r < 2; ++r) {
      typename Encoder::Word words[Encoder::kDepth];
#pragma unroll
      for (int i = 0; i < Encoder::kDepth; ++i) words[i] = Encoder::word(rows.at(r, i), modulus, 0);
      unroll<Config::kAPlanes>([&](auto i) { a[r][i.value] = Encoder::template chunk<decltype(i)::value>(words, 0); });
    }
  }

  TUNED_INLINE static void multiply(Sums& sums, const Chunk (&a)[2][Config::kAPlanes], const u8* stage) {
    const u8* first = stage + swizzled_offset(threadIdx.x % 32 / 4, threadIdx.x % 4);
    unroll<Config::kBPlanes * Config::kTileN / 8>([&](auto index) {
      constexpr int kJ = decltype(index)::value % Config::kBPlanes;
      constexpr int kEight = decltype(index)::value / Config::kBPlanes;
      const Chunk b = *reinterpret_cast<const Chunk*>(first + kJ * Shared::kSlabBytesB + kEight * 8 * kSlabDepth);
      unroll<2 * smaller(Config::kAPlanes, Config::kDiagonals - kJ)>([&](auto turn) {
        constexpr int kI = decltype(turn)::value / 2;
        constexpr int kWord = decltype(turn)::value % 2 * 2;
        const u32 fragment[4] = {a[0][kI].at[kWord], a[1][kI].at[kWord], a[0][kI].at[kWord + 1],
                                 a[1][kI].at[kWord + 1]};
        mma<typename Shared::template ElementA<kI>, typename Shared::template ElementB<kJ>>(
            sums[kI + kJ] + 4 * kEight, fragment, b.at[kWord], b.at[kWord + 1]);
      });
    });
  }
};

}  // namespace tuned::kernels
