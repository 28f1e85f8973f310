// A tile of an operand in shared memory, as its elements lie in the matrix, and how limbs are cut from it.
#pragma once

#include "common/unaligned.cuh"
#include "common/view.cuh"
#include "matmul/guard.cuh"
#include "matmul/tensor_core/bytes.cuh"
#include "ptx/sm80.cuh"

namespace tuned::kernels {

/// Calls copy(line, piece, its first line, its first piece) for the share that falls to one of
/// `kThreads` threads, where neighbours take neighbouring pieces. The first two are constants in an unrolled loop.
template <int kLines, int kPieces, int kThreads, int kUnrolled = 32, class Copy>
TUNED_INLINE void share_pieces(const Copy& copy) {
  constexpr int kAcross = smaller(kPieces & -kPieces, kThreads);
  constexpr int kDown = kThreads / kAcross;
  const int first_line = int(threadIdx.x % kThreads / kAcross);
#pragma unroll
  for (int piece = 0; piece < kPieces; piece += kAcross) {
#pragma unroll kUnrolled
    for (int line = 0; line < kLines; line += kDown) {
      if (kLines % kDown == 0 || line + first_line < kLines) copy(line, piece, first_line, int(threadIdx.x % kAcross));
    }
  }
}

/// `kRows` rows with `kDepth` values of k each, both powers of two. Its lines run along k if Side::kAlongK, and else
/// across; either is right for any strides, and the one with unit stride is fast. Side has type T, kPlanes and
/// kPromisedBits too.
template <class Side, int kRows, int kDepth>
class RawTile {
 public:
  using T = typename Side::T;
  using Watcher = Watch<T, Side::kPromisedBits>;
  static constexpr bool kAlongK = Side::kAlongK;

  /// `offset` in shared memory is a multiple of 128.
  TUNED_INLINE explicit RawTile(u32 offset) : offset_(offset) {}

  TUNED_INLINE static bool has_chunks(const View& view) {
    return kLength * kSize >= 16 && lines_of(view).template has_vectors<T, 16 / kSize>();
  }

  /// Starts copying from `corner`, where the matrix has that many rows and values of k left; beyond, the tile is zero.
  template <int kThreads>
  TUNED_INLINE void copy(const View& view, const T* corner, int rows_left, int k_left, bool chunks) const {
    const int lines = kAlongK ? rows_left : k_left;
    const int length = kAlongK ? k_left : rows_left;
    if constexpr (kLength * kSize >= 16) {
      if (chunks && (length >= kLength || length % (16 / kSize) == 0)) {
        return copy_pieces<16 / kSize, kThreads>(corner, lines_of(view).row_stride, 1, lines, length);
      }
      if constexpr (kSize < 4) {
        if (lines_of(view).col_stride == 1)
          return copy_in_words<kThreads>(corner, lines_of(view).row_stride, lines, length);
      }
    }
    copy_pieces<1, kThreads>(corner, lines_of(view).row_stride, lines_of(view).col_stride, lines, length);
  }

  /// Four values of k in each of `kCount` neighbouring rows, as a word of each plane.
  template <int kCount>
  struct Limbs {
    u32 words[kCount][Side::kPlanes];
  };

  /// From a row and a value of k that are multiples of those counts, and have no bit in common with `more_rows` and
  /// `more_k`, which are added. Several rows need lines that run across k.
  template <int kCount>
  [[nodiscard]] TUNED_INLINE Limbs<kCount> cut(u32 row, u32 k, u32 more_rows, u32 more_k, Watcher& watch) const {
    Limbs<kCount> limbs;
    const u32 base = offset_ + place(row, k);
    if constexpr (kAlongK) {
      constexpr int kWords = smaller(kSize, 4);
      Vector<u32, kWords> loads[kSize / kWords];
#pragma unroll
      for (int i = 0; i < kSize / kWords; ++i) loads[i] = read<Vector<u32, kWords>>(base, more_rows, more_k + 2 * i);
      show(loads, watch);
      const auto word = [&](int byte) { return loads[byte / 4 / kWords].at[byte / 4 % kWords]; };
#pragma unroll
      for (int plane = 0; plane < Side::kPlanes; ++plane) {
        limbs.words[0][plane] = kSize == 1   ? word(0)
                                : kSize == 2 ? pick_bytes(word(0), word(2 * kSize), plane == 0 ? 0x6420 : 0x7531)
                                             : gather_bytes(word(plane), word(kSize + plane), word(2 * kSize + plane),
                                                            word(3 * kSize + plane), plane % 4);
      }
    } else {
      constexpr int kBytes = kCount * kSize;
      using Load = Vector<Select<kBytes == 1, u8, Select<kBytes == 2, u16, u32>>, larger(kBytes / 4, 1)>;
      Load loads[4];
#pragma unroll
      for (int i = 0; i < 4; ++i) loads[i] = read<Load>(base, more_rows, more_k + i);
      show(loads, watch);
#pragma unroll
      for (int index = 0; index < kCount * Side::kPlanes; ++index) {
        const int byte = index / Side::kPlanes * kSize + index % Side::kPlanes;
        limbs.words[index / Side::kPlanes][index % Side::kPlanes] = gather_bytes(
            loads[0].at[byte / 4], loads[1].at[byte / 4], loads[2].at[byte / 4], loads[3].at[byte / 4], byte % 4);
      }
    }
    return limbs;
  }

 private:
  static constexpr int kSize = sizeof(T);
  static constexpr int kLines = kAlongK ? kRows : kDepth;
  static constexpr int kLength = kAlongK ? kDepth : kRows;

  TUNED_INLINE static View lines_of(const View& view) { return kAlongK ? view : view.transposed(); }

  /// Chunks change places within each 128 bytes, so that a warp's fragment lies in different banks. Along k, lanes that
  /// read together have four elements each of a few neighbouring rows; across, they have lines that are four apart.
  TUNED_INLINE static constexpr u32 place(u32 row, u32 k) {
    const u32 plain = (kAlongK ? row * kDepth + k : k * kRows + row) * kSize;
    if (!kAlongK) return plain ^ plain / larger(4 * kLength * kSize, 128) % 4 * 32;
    const u32 turned = plain / larger(kLength * kSize, 128) % 8 * (kSize == 8 ? 1 : kSize);
    return plain ^ (turned | turned >> 3) % 8 * 16;
  }

  /// place() is linear under exclusive or, so a constant part costs one instruction at most.
  TUNED_INLINE static u32 moved(u32 base, u32 rows, u32 k) {
    constexpr u32 kChunkBits = 0x70;
    return (base ^ (place(rows, k) & kChunkBits)) + (place(rows, k) & ~kChunkBits);
  }

  template <class Loads>
  TUNED_INLINE static void show(const Loads& loads, Watcher& watch) {
    if constexpr (Side::kPromisedBits > 0) {
      const auto elements = bits_as<Vector<T, sizeof(Loads) / kSize>>(loads);
#pragma unroll
      for (const T element : elements.at) watch.see(element);
    }
  }

  template <class Load>
  TUNED_INLINE static Load read(u32 base, u32 rows, u32 k) {
    return *reinterpret_cast<const Load*>(shared_memory() + moved(base, rows, k));
  }

  /// Chunks of narrow elements that are not aligned go through registers, several at a time.
  template <int kThreads>
  TUNED_INLINE void copy_in_words(const T* corner, i64 line_stride, int lines, int length) const {
    constexpr int kPiece = 16 / kSize;
    constexpr int kAcross = kLength / kPiece;
    constexpr int kTogether = smaller(divide_up(kLines * kAcross, kThreads), 4);
    using Chunk = Vector<u32, 4>;
#pragma unroll 1
    for (int first = int(threadIdx.x % kThreads); first < kLines * kAcross; first += kTogether * kThreads) {
      Chunk chunks[kTogether] = {};
      const auto for_each_chunk = [&](const auto& body) {
#pragma unroll
        for (int i = 0; i < kTogether; ++i) {
          const u32 index = first + i * kThreads;
          if (index < kLines * kAcross) body(chunks[i], int(index / kAcross), int(index % kAcross) * kPiece);
        }
      };
      const auto is_whole = [&](int start) { return length - start >= kPiece + kOverhang<T>; };
      for_each_chunk([&](Chunk& chunk, int line, int start) {
        if (line < lines && is_whole(start)) chunk = load_unaligned<4>(corner + line * line_stride + start);
      });
      for_each_chunk([&](const Chunk& chunk, int line, int start) {
        u8* to = shared_memory() + offset_ + (kAlongK ? place(line, start) : place(start, line));
        *reinterpret_cast<Chunk*>(to) = chunk;
        const int left = line < lines && !is_whole(start) ? smaller(length - start, kPiece) : 0;
        copy_as_bytes(to, corner + line * line_stride + start, left);
      });
    }
  }

  /// Only bytes may alias the words of a chunk.
  TUNED_INLINE static void copy_as_bytes(u8* to, const T* from, int count) {
#pragma unroll 4
    for (int at = 0; at < count; ++at) {
      const u32 element = from[at];
#pragma unroll
      for (int byte = 0; byte < kSize; ++byte) to[at * kSize + byte] = u8(element >> 8 * byte);
    }
  }

  /// Elements of one or two bytes have no asynchronous copy.
  template <int kPiece, int kThreads>
  TUNED_INLINE void copy_pieces(const T* corner, i64 line_stride, i64 stride, int lines, int length) const {
    const T* from = nullptr;
    int previous_line = 0;
    share_pieces<kLines, kLength / kPiece, kThreads, (kPiece * kSize >= 4 ? 32 : 8)>(
        [&](int line, int piece, int first_line, int first_piece) {
          const int index = piece * kPiece;
          const int first = first_piece * kPiece;
          from = line == 0 ? corner + first_line * line_stride + (first + index) * stride
                           : from + (line - previous_line) * line_stride;
          previous_line = line;
          const bool exists = line < (index < length - first ? lines - first_line : 0);
          const u32 to = kAlongK ? moved(offset_ + place(first_line, first), line, index)
                                 : moved(offset_ + place(first, first_line), index, line);
          if constexpr (kPiece * kSize >= 4) {
            from = opaque(from);
            copy_or_clear_async<kPiece * kSize>(shared_address(shared_memory()) + to, from, exists);
          } else {
            *reinterpret_cast<T*>(shared_memory() + to) = exists ? *from : T(0);
          }
        });
  }

  u32 offset_;
};

}  // namespace tuned::kernels
