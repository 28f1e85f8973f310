// How the element-wise kernel cuts its arrays. The host makes the cut, once for each call.
#pragma once

#include "multiply/element_product.cuh"

namespace tuned::kernels {

/// A head of single elements, a body of vectors that are aligned in the first output, and a tail of single elements.
struct ArrayCut {
  static constexpr int kMostThreads = 512;

  /// That of an input starts `shift` bytes into an aligned vector.
  struct Body {
    const void* aligned;
    u32 shift;
  };

  Arrays arrays;
  i64 head;  ///< in elements
  i64 vectors;
  Body x;
  Body y;
  void* first;  ///< the bodies of the outputs
  void* second;
};

#ifndef __CUDACC__
/// The body starts on a cache line of the output, so that no two warps write to one sector. If the arrays are
/// `shifted` against each other, a vector's room is left at either end, since the loads reach that far.
inline ArrayCut cut_arrays(const Arrays& arrays, i64 element_bytes, i64 vector_bytes, bool shifted) {
  constexpr u64 kLineBytes = 128;
  const i64 margin_bytes = shifted ? vector_bytes : 0;
  const i64 head_bytes = margin_bytes + i64((0 - reinterpret_cast<u64>(arrays.first) - margin_bytes) % kLineBytes);
  const i64 body_bytes = arrays.count * element_bytes - head_bytes - margin_bytes;
  if (body_bytes < vector_bytes) return {arrays, arrays.count, 0, {}, {}, nullptr, nullptr};

  const auto input = [&](const void* array) {
    const u8* start = static_cast<const u8*>(array) + head_bytes;
    const auto shift = u32(reinterpret_cast<u64>(start) & (vector_bytes - 1));
    return ArrayCut::Body{start - shift, shift};
  };
  const auto output = [&](void* array) { return array != nullptr ? static_cast<u8*>(array) + head_bytes : nullptr; };
  return {arrays,          head_bytes / element_bytes, body_bytes / vector_bytes, input(arrays.x),
          input(arrays.y), output(arrays.first),       output(arrays.second)};
}
#endif

}  // namespace tuned::kernels
