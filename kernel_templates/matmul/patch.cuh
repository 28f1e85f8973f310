// How a thread reads a small rectangle of a matrix from memory into its registers, at any stride and edge.
#pragma once

#include "common/half.cuh"
#include "common/unaligned.cuh"
#include "common/view.cuh"

namespace tuned::kernels {

/// `kRows` by `kCols` elements. It is read along its rows if `kAlongRows`, and else down its columns; either is right
/// for any strides, and the one with unit stride is fast. Narrow elements share registers.
template <class T, int kRows, int kCols, bool kAlongRows>
class Patch {
 public:
  /// Whether patches at multiples of their own size can be read in vectors.
  TUNED_INLINE static bool has_vectors(const View& view) {
    return (kAlongRows ? view : view.transposed()).template has_vectors<T, kLength>();
  }

  /// Reads from `corner`, where the matrix has that many rows and columns left; beyond them, elements are zero.
  TUNED_INLINE void load(const View& view, const T* corner, i64 rows_left, i64 cols_left, bool vectors) {
    if (vectors && rows_left >= kRows && cols_left >= kCols) {
      load_whole(view, corner);
    } else if (!load_in_words(view, corner, rows_left, cols_left)) {
      load_part(view, corner, clip(rows_left, kRows), clip(cols_left, kCols));
    }
  }

  /// The same for a patch that lies inside a matrix that has vectors.
  TUNED_INLINE void load_whole(const View& view, const T* corner) {
    const i64 line_stride = kAlongRows ? view.row_stride : view.col_stride;
#pragma unroll
    for (int line = 0; line < kLines; ++line)
      lines_[line] = *reinterpret_cast<const Line*>(corner + line * line_stride);
  }

  [[nodiscard]] TUNED_INLINE T at(int row, int col) const {
    const int index = kAlongRows ? col : row;
    const Word word = lines_[kAlongRows ? row : col].at[index / kPerWord];
    if constexpr (kPerWord == 1) {
      return word;
    } else {
      return bits_as<T>(Bits(word >> index % kPerWord * kBitsOf<T>));
    }
  }

 private:
  static constexpr int kLines = kAlongRows ? kRows : kCols;
  static constexpr int kLength = kAlongRows ? kCols : kRows;
  static constexpr int kPerWord = sizeof(T) < 4 && sizeof(T) * kLength >= 4 ? 4 / sizeof(T) : 1;
  using Bits = Select<sizeof(T) == 1, u8, u16>;
  using Word = Select<kPerWord == 1, T, u32>;
  using Line = Vector<Word, kLength / kPerWord>;

  TUNED_INLINE static int clip(i64 left, int most) { return int(larger<i64>(smaller<i64>(left, most), 0)); }

  /// For narrow elements with a unit stride, away from the edges.
  TUNED_INLINE bool load_in_words(const View& view, const T* corner, i64 rows_left, i64 cols_left) {
    if constexpr (kPerWord > 1 && kLength / kPerWord > 1) {
      const View lines = kAlongRows ? view : view.transposed();
      const bool has_overhang = (kAlongRows ? cols_left : rows_left) >= kLength + kOverhang<T>;
      if (lines.col_stride == 1 && (kAlongRows ? rows_left : cols_left) >= kLines && has_overhang) {
#pragma unroll
        for (int line = 0; line < kLines; ++line)
          lines_[line] = load_unaligned<kLength / kPerWord>(corner + line * lines.row_stride);
        return true;
      }
    }
    return false;
  }

  TUNED_INLINE void load_part(const View& view, const T* corner, int rows, int cols) {
    const View lines = kAlongRows ? view : view.transposed();
    const auto length_of = [&](int line) { return line >= (kAlongRows ? rows : cols) ? 0 : kAlongRows ? cols : rows; };
    if (kLength == 1 || lines.col_stride == 1) {
#pragma unroll
      for (int line = 0; line < kLines; ++line)
        lines_[line] = gather(corner + line * lines.row_stride, 1, length_of(line));
      return;
    }
    // Any other stride costs several instructions and two registers for each element. Unrolled, that would crowd out
    // the usual cases; so the lines come one by one, and move up a place each time.
#pragma unroll 1
    for (int line = 0; line < kLines; ++line) {
#pragma unroll
      for (int place = 1; place < kLines; ++place) lines_[place - 1] = lines_[place];
      lines_[kLines - 1] = gather(corner + line * lines.row_stride, lines.col_stride, length_of(line));
    }
  }

  TUNED_INLINE static Line gather(const T* first, i64 stride, int length) {
    Line line{};
#pragma unroll
    for (int index = 0; index < kLength; ++index) {
      const T value = index < length ? first[index * stride] : T{};
      if constexpr (kPerWord == 1) {
        line.at[index] = value;
      } else {
        line.at[index / kPerWord] |= u32(bits_as<Bits>(value)) << index % kPerWord * kBitsOf<T>;
      }
    }
    return line;
  }

  Line lines_[kLines] = {};
};

}  // namespace tuned::kernels
