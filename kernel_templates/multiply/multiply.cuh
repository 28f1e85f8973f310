// The element-wise product, at the speed of memory. In each pass a thread issues all its loads before its first store,
// which the compiler cannot arrange itself, since an output may be an input. For the same reason a thread stores only
// the elements that it has loaded.
#pragma once

#include "multiply/array_cut.cuh"
#include "multiply/shifted_words.cuh"

namespace tuned::kernels {

/// Config has the type Element; kResult, a Result; kDoubleFma; kVectorBytes; kLoads, the vectors of each input that a
/// thread has in flight; and kShifted, if the arrays are aligned differently. The block's size is chosen at launch.
template <class Config>
struct Multiply {
  using Arguments = ArrayCut;
  static constexpr int kThreads = ArrayCut::kMostThreads;
  /// The loads' registers, and those of the arithmetic. Left unbounded, the compiler takes twice as many.
  static constexpr int kRegisters = Config::kLoads * Config::kVectorBytes / (Config::kShifted ? 1 : 2) +
                                    (Result(Config::kResult) == Result::low ? 24 : 32);
  static constexpr int kBlocksPerProcessor = smaller(65536 / (kThreads * kRegisters), 4);

  static TUNED_INLINE void run(const Arguments& cut) {
    const i64 pass = i64(blockDim.x) * kLoads;
#pragma unroll 1
    for (i64 first = blockIdx.x * pass + threadIdx.x; first < cut.vectors; first += gridDim.x * pass) {
      multiply_vectors(cut, first);
    }
    if (blockIdx.x == 0) multiply_ends(cut);
  }

 private:
  using T = typename Config::Element;
  using Method = Select<Config::kDoubleFma, FmaMultiply, OwnMultiply>;
  static constexpr auto kResult = Result(Config::kResult);
  static constexpr int kLoads = Config::kLoads;
  static constexpr int kLanes = Config::kVectorBytes / sizeof(T);
  using Input = Window<T, Config::kVectorBytes / 4, Config::kShifted>;
  using Words = typename Input::Words;
  using Elements = Vector<T, kLanes>;

  static TUNED_INLINE void multiply_vectors(const ArrayCut& cut, i64 first) {
    const auto index = [&](int load) { return first + load * blockDim.x; };
    const auto exists = [&](int load) { return load == 0 || index(load) < cut.vectors; };
    Input x[kLoads];
    Input y[kLoads];
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      // A load past the end repeats the first, so that no branch keeps the loads apart.
      const i64 at = exists(i) ? index(i) : first;
      x[i].load(static_cast<const Words*>(cut.x.aligned) + at, cut.x.shift);
      y[i].load(static_cast<const Words*>(cut.y.aligned) + at, cut.y.shift);
    }
#pragma unroll
    for (int i = 0; i < kLoads; ++i) {
      const auto product = multiply_words(x[i].words(cut.x.shift), y[i].words(cut.y.shift), cut.arrays.divisor);
      if (exists(i)) store(cut, index(i), product);
    }
  }

  static TUNED_INLINE Halves<Words> multiply_words(const Words& x_words, const Words& y_words, const Divisor& divisor) {
    const auto x = bits_as<Elements>(x_words);
    const auto y = bits_as<Elements>(y_words);
    Halves<Elements> products;
#pragma unroll
    for (int lane = 0; lane < kLanes; ++lane) {
      const Halves<T> product = element_product<Method, kResult>(x.at[lane], y.at[lane], divisor);
      products.first.at[lane] = product.first;
      products.second.at[lane] = product.second;
    }
    return {bits_as<Words>(products.first), bits_as<Words>(products.second)};
  }

  static TUNED_INLINE void store(const ArrayCut& cut, i64 index, const Halves<Words>& product) {
    store_words(static_cast<Words*>(cut.first) + index, product.first);
    if constexpr (kResult == Result::both && Config::kShifted) {
      store_anywhere(static_cast<T*>(cut.second) + index * kLanes, product.second);
    } else if constexpr (kResult == Result::both) {
      store_words(static_cast<Words*>(cut.second) + index, product.second);
    }
  }

  /// The head and the tail, an element for each thread.
  static TUNED_INLINE void multiply_ends(const ArrayCut& cut) {
    const Arrays& arrays = cut.arrays;
    const i64 body = cut.vectors * kLanes;
#pragma unroll 1
    for (i64 index = threadIdx.x; index < arrays.count - body; index += blockDim.x) {
      const i64 at = index < cut.head ? index : index + body;
      const Halves<T> product = element_product<Method, kResult>(static_cast<const T*>(arrays.x)[at],
                                                                 static_cast<const T*>(arrays.y)[at], arrays.divisor);
      static_cast<T*>(arrays.first)[at] = product.first;
      if constexpr (kResult == Result::both) static_cast<T*>(arrays.second)[at] = product.second;
    }
  }
};

}  // namespace tuned::kernels
