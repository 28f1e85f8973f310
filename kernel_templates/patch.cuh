// How a thread moves a small rectangle of a matrix between memory and its registers, at any stride and edge.
#pragma once

#include "output.cuh"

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
    } else {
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

  TUNED_INLINE void load_part(const View& view, const T* corner, int rows, int cols) {
    const View lines = kAlongRows ? view : view.transposed();
#pragma unroll
    for (int line = 0; line < kLines; ++line) {
      const int length = line >= (kAlongRows ? rows : cols) ? 0 : kAlongRows ? cols : rows;
      lines_[line] = {};
#pragma unroll
      for (int index = 0; index < kLength; ++index) {
        const T value = index < length ? corner[lines.offset(0, line, index)] : T{};
        if constexpr (kPerWord == 1) {
          lines_[line].at[index] = value;
        } else {
          lines_[line].at[index / kPerWord] |= u32(bits_as<Bits>(value)) << index % kPerWord * kBitsOf<T>;
        }
      }
    }
  }

  Line lines_[kLines];
};

/// Where a thread's sums lie in C: `kRows` rows, `kRowStep` apart, each with `kRuns` runs of `kWidth` neighbours,
/// `kRunStep` apart.
template <class C, bool kModular, int kRows, int kRowStep, int kRuns, int kRunStep, int kWidth>
class OutputPatch {
 public:
  using Sum = SumFor<C, kModular>;
  static constexpr int kCount = kRows * kRuns * kWidth;

  /// `sums` run through the columns, then the rows; `col` is a multiple of `kWidth`.
  TUNED_INLINE static void store(const Output& out, const Shape& shape, i64 batch, i64 row, i64 col,
                                 const Sum (&sums)[kCount]) {
    const i64 rows_left = shape.m - row;
    const i64 cols_left = shape.n - col;
    const bool inside = rows_left > row_of(kCount - 1) && cols_left > col_of(kCount - 1);
    const bool plain = out.addend.data == nullptr && (!kModular || out.alpha.integer == 1);
    if (inside && plain && out.c.has_vectors<C, kWidth>()) {
      store_vectors(out, out.c.at<C>(batch, row, col), sums);
    } else if (rows_left > 0 && cols_left > 0) {
      store_elements(out, batch, row, col, int(smaller<i64>(rows_left, kRows * kRowStep)),
                     int(smaller<i64>(cols_left, kRuns * kRunStep)), sums);
    }
  }

 private:
  TUNED_INLINE static constexpr int row_of(int index) { return index / (kRuns * kWidth) * kRowStep; }
  TUNED_INLINE static constexpr int col_of(int index) { return index / kWidth % kRuns * kRunStep + index % kWidth; }

  TUNED_INLINE static void store_vectors(const Output& out, C* corner, const Sum (&sums)[kCount]) {
#pragma unroll
    for (int first = 0; first < kCount; first += kWidth) {
      Vector<C, kWidth> run;
#pragma unroll
      for (int i = 0; i < kWidth; ++i) {
        run.at[i] = kModular ? C(sums[first + i]) : combine<C, kModular>(out, sums[first + i], nullptr);
      }
      *reinterpret_cast<Vector<C, kWidth>*>(corner + row_of(first) * out.c.row_stride + col_of(first)) = run;
    }
  }

  /// The addend may be C itself, so its loads come first, where they can be in flight together.
  TUNED_INLINE static void store_elements(const Output& out, i64 batch, i64 row, i64 col, int rows, int cols,
                                          const Sum (&sums)[kCount]) {
    const bool adds = out.addend.data != nullptr;
    C addends[kCount] = {};
    if (adds) {
      const C* corner = out.addend.at<C>(batch, row, col);
#pragma unroll
      for (int i = 0; i < kCount; ++i) {
        if (row_of(i) < rows && col_of(i) < cols) addends[i] = corner[out.addend.offset(0, row_of(i), col_of(i))];
      }
    }
    C* corner = out.c.at<C>(batch, row, col);
    const auto write = [&](int i, Sum sum) {
      if (row_of(i) >= rows || col_of(i) >= cols) return;
      const C addend = addends[i];
      corner[out.c.offset(0, row_of(i), col_of(i))] =
          adds ? combine<C, kModular>(out, sum, &addend) : combine<C, kModular>(out, sum, nullptr);
    };
    if constexpr (kModular) {
      // Modular products are too long to unroll. Only this copy is indexed at run time, and so leaves the registers.
      Sum copy[kCount];
#pragma unroll
      for (int i = 0; i < kCount; ++i) copy[i] = sums[i];
#pragma unroll 1
      for (int i = 0; i < kCount; ++i) write(i, copy[i]);
    } else {
#pragma unroll
      for (int i = 0; i < kCount; ++i) write(i, sums[i]);
    }
  }
};

}  // namespace tuned::kernels
