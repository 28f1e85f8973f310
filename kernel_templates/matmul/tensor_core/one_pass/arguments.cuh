// What the host shares with the one-pass kernel: its threads, its shared memory and its arguments.
#pragma once

#include "common/index_divisor.cuh"
#include "matmul/tensor_core/arguments.cuh"

namespace tuned::kernels {

/// One instruction of the tensor cores takes this many values of k.
constexpr int kSliceDepth = 32;

/// With wgmma, the warps that load keep only this many registers, and the computing warps take the rest.
constexpr int kCopyingRegisters = 56;
constexpr int kCuttingRegisters = 40;

/// A block has copying warps, as many cutting warps unless B was packed, and then `teams` of computing warps. A team
/// has `cols` columns of the tile, and a warp for each 16 rows. A stage has `depth` values of k: of A as it lies, of
/// B's planes, and of B as it lies unless it was packed.
struct OnePassTile {
  int copying_threads;
  int rows;
  int teams;
  int cols;
  int depth;
  int a_element_bytes;
  int b_element_bytes;  ///< none if B was packed
  int b_planes;
  int zero_planes;  ///< below and above those, where an instruction spans more diagonals than B has planes for

  [[nodiscard]] TUNED_INLINE constexpr int computing_threads() const { return 2 * rows * teams; }
  [[nodiscard]] TUNED_INLINE constexpr int cutting_threads() const {
    return b_element_bytes != 0 ? copying_threads : 0;
  }
  [[nodiscard]] TUNED_INLINE constexpr int loading_threads() const { return copying_threads + cutting_threads(); }
  [[nodiscard]] TUNED_INLINE constexpr int threads() const { return loading_threads() + computing_threads(); }

  /// A team's planes are a run of lines, for each chunk of k and in it for each plane, with a chunk of each column.
  [[nodiscard]] TUNED_INLINE constexpr int line_bytes() const { return cols * kChunkBytes; }
  [[nodiscard]] TUNED_INLINE constexpr int chunk_stride() const { return (zero_planes + b_planes) * line_bytes(); }
  [[nodiscard]] TUNED_INLINE constexpr int team_stride() const { return depth / kChunkBytes * chunk_stride(); }

  [[nodiscard]] TUNED_INLINE constexpr u32 place(u32 chunk, u32 plane, u32 col) const {
    return col / cols * team_stride() + chunk * chunk_stride() + plane * line_bytes() + col % cols * kChunkBytes;
  }

  [[nodiscard]] TUNED_INLINE constexpr int zeros_offset() const { return rows * depth * a_element_bytes; }
  [[nodiscard]] TUNED_INLINE constexpr int planes_offset() const { return zeros_offset() + zero_planes * line_bytes(); }
  [[nodiscard]] TUNED_INLINE constexpr int raw_b_offset() const { return planes_offset() + teams * team_stride(); }
  [[nodiscard]] TUNED_INLINE constexpr int stage_bytes() const {
    return raw_b_offset() + teams * cols * depth * b_element_bytes;
  }
};

/// A block takes a run of tiles at a time, which lie below each other and so share their part of B.
struct OnePassArguments {
  View a;
  View b;  ///< transposed, so that its rows run along k
  Planes b_planes;
  Shape shape;
  Targets targets;  ///< split s writes batch s * shape.batch + b
  Flag flag;        ///< for a broken promise
  u32 k_per_split;
  u32 run_rows;  ///< more than one tile only if the stages can hold all of k
  u32 runs;
  /// Runs are numbered along n and then m, or the other way round; then by batch, and last by split.
  bool n_first;
  IndexDivisor first_count;
  IndexDivisor second_count;
  IndexDivisor batches;
};

}  // namespace tuned::kernels
