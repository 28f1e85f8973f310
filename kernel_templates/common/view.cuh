// Matrices in memory, as kernels and the host both see them.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

/// A batch of matrices without their type or extents. Strides are in elements, and may be zero or negative.
struct View {
  void* data;
  i64 row_stride;
  i64 col_stride;
  i64 batch_stride;

  [[nodiscard]] TUNED_INLINE i64 offset(i64 batch, i64 row, i64 col) const {
    return batch * batch_stride + row * row_stride + col * col_stride;
  }

  template <class T>
  [[nodiscard]] TUNED_INLINE T* at(i64 batch, i64 row, i64 col) const {
    return static_cast<T*>(data) + offset(batch, row, col);
  }

  [[nodiscard]] TUNED_INLINE View transposed() const { return {data, col_stride, row_stride, batch_stride}; }

  /// Whether `kCount` elements of a row, from a column that is a multiple of that count, move as one Vector.
  template <class T, int kCount>
  [[nodiscard]] TUNED_INLINE bool has_vectors() const {
    const u64 offsets = reinterpret_cast<u64>(data) | u64(row_stride | batch_stride) * sizeof(T);
    return kCount == 1 || (col_stride == 1 && offsets % alignof(Vector<T, kCount>) == 0);
  }
};

/// A product of m-by-k and k-by-n matrices, `batch` times.
struct Shape {
  i64 m;
  i64 n;
  i64 k;
  i64 batch;
};

}  // namespace tuned::kernels
