// A thread's few neighbours in a row of an array: moved as vectors where all exist and their address allows, else one
// by one.
#pragma once

#include "multiply/nest.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// The lanes [first, end) of a run lie within its row. There is at least one.
struct LaneRange {
  int first;
  int end;

  [[nodiscard]] TUNED_INLINE bool has(int lane) const { return lane >= first && lane < end; }
};

/// It is held as words, so that nothing waits for a load before the elements are asked for.
template <class T, int kLanes, Spread kSpread>
class RunOfElements {
 public:
  using Elements = Vector<T, kLanes>;

  /// `at` is the offset of lane 0.
  TUNED_INLINE void load(const Nest& nest, int array, i64 at, LaneRange lanes) {
    const T* from = static_cast<const T*>(nest.data[array]) + at;
    if constexpr (kSpread == Spread::number) {
      held_ = bits_as<Vector<T, 8 / sizeof(T)>>(nest.numbers[array]).at[0];
    } else if constexpr (kSpread == Spread::column) {
      held_ = *from;
    } else if constexpr (kSpread != Spread::none) {
      if constexpr (kHasWords) {
        if (moves_whole(from, lanes)) {
#pragma unroll
          for (int i = 0; i < kAccesses; ++i) load_words(held_.at[i], reinterpret_cast<const Access*>(from) + i);
          return;
        }
      }
      Elements elements{};
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        if (lanes.has(lane)) elements.at[lane] = from[lane * stride(nest, array)];
      }
      held_ = bits_as<Held>(elements);
    }
  }

  [[nodiscard]] TUNED_INLINE T operator[](int lane) const {
    if constexpr (kIsOne) {
      return held_;
    } else {
      return bits_as<Elements>(held_).at[lane];
    }
  }

  static TUNED_INLINE void store(const Nest& nest, int array, i64 at, LaneRange lanes, const Elements& elements) {
    T* to = static_cast<T*>(nest.data[array]) + at;
    if constexpr (kHasWords) {
      if (moves_whole(to, lanes)) {
        const Held held = bits_as<Held>(elements);
#pragma unroll
        for (int i = 0; i < kAccesses; ++i) store_words(reinterpret_cast<Access*>(to) + i, held.at[i]);
        return;
      }
    }
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      if (lanes.has(lane)) to[lane * stride(nest, array)] = elements.at[lane];
    }
  }

 private:
  static constexpr bool kIsDense = kSpread == Spread::full || kSpread == Spread::row;
  static constexpr bool kIsOne = !kIsDense && kSpread != Spread::strided;
  static constexpr bool kHasWords = kIsDense && sizeof(Elements) >= 4;
  static constexpr int kAccesses = (sizeof(Elements) + 15) / 16;
  using Access = Vector<u32, (sizeof(Elements) / kAccesses + 3) / 4>;
  using Held = Select<kIsOne, T, Select<kHasWords, Vector<Access, kAccesses>, Elements>>;

  static TUNED_INLINE i64 stride(const Nest& nest, int array) { return kIsDense ? 1 : nest.axes[0].strides[array]; }

  static TUNED_INLINE bool moves_whole(const T* first, LaneRange lanes) {
    return lanes.end - lanes.first == kLanes && reinterpret_cast<u64>(first) % sizeof(Access) == 0;
  }

  Held held_;
};

}  // namespace tuned::kernels
