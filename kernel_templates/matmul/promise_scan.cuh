// The search for an element that does not fit the promised number of bits, as the host and the kernel both run it.
#pragma once

#include "common/view.cuh"

namespace tuned::kernels {

/// Elements are numbered by batch, then row, then column. The type is a run-time value, so one kernel serves all.
struct PromiseScan {
  static constexpr int kThreads = 256;

  View view;
  i64 rows;
  i64 cols;
  i64 count;
  int element_bytes;
  bool with_sign;
  int bits;       ///< 1 to 63
  i64* findings;  ///< one for each thread of the kernel

  [[nodiscard]] TUNED_INLINE const void* address(i64 batch, i64 row, i64 col) const {
    return static_cast<const u8*>(view.data) + view.offset(batch, row, col) * element_bytes;
  }

  /// An element modulo 2^64.
  [[nodiscard]] TUNED_INLINE u64 widen(const void* element) const {
    if (element_bytes == 1) return with_sign ? load<i8>(element) : load<u8>(element);
    if (element_bytes == 2) return with_sign ? load<i16>(element) : load<u16>(element);
    if (element_bytes == 4) return with_sign ? load<i32>(element) : load<u32>(element);
    return load<u64>(element);
  }

  /// The first of the elements first, first + step, ... that does not fit; `count` if all do.
  [[nodiscard]] TUNED_INLINE i64 first_broken(i64 first, i64 step) const {
    // Adding 2^(bits - 1) maps the signed range onto [0, 2^bits), and nothing else.
    const u64 bias = with_sign ? 1ULL << (bits - 1) : 0;
    for (i64 index = first; index < count;) {
      const i64 batch = index / cols / rows;
      const i64 row = index / cols % rows;
      for (i64 col = index % cols; col < cols; col += step, index += step) {
        if ((widen(address(batch, row, col)) + bias) >> bits != 0) return index;
      }
    }
    return count;
  }

 private:
  template <class T>
  static TUNED_INLINE u64 load(const void* element) {
    return u64(i64(*static_cast<const T*>(element)));
  }
};

}  // namespace tuned::kernels
