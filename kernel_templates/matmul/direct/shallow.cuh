// A product with a short k, whose time goes into writing C. Neighbouring threads write neighbouring elements, so that
// is fast at any alignment.
#pragma once

#include "matmul/direct/arguments.cuh"
#include "matmul/direct/own_product.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// `kLanes` threads lie along a row, and each keeps `kCols` whole columns of B in registers while it goes down `kRows`
/// rows of A, which the block shares. k is at most `kDepth`. Config has those, and: types A, B and C; kModular;
/// kAAlongK; what the product needs.
template <class Config>
class Shallow {
 public:
  using Arguments = DirectArguments;
  static constexpr int kThreads = kDirectThreads;
  static constexpr int kBlocksPerProcessor = Config::kBlocksPerProcessor;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    const Shape& shape = arguments.shape;
    const u32 tiles_m = u32(divide_up(u64(shape.m), kTileM));
    const u32 tiles_n = u32(divide_up(u64(shape.n), kLanes * kCols));
    const u32 batch = blockIdx.x / tiles_n / tiles_m;
    const i64 row = i64(blockIdx.x / tiles_n % tiles_m) * kTileM;
    const i64 col = i64(blockIdx.x % tiles_n) * kLanes * kCols + threadIdx.x % kLanes;
    const int rows = int(smaller<i64>(shape.m - row, kTileM));

    Elements elements;
    load_b(elements, arguments, batch, col);
    share_a(arguments, batch, row, rows);
    Line b[kCols];
#pragma unroll
    for (int i = 0; i < kCols * kDepth; ++i) {
      b[i / kDepth].at[i % kDepth] = Product::convert(elements[i / kDepth][i % kDepth], arguments.output.modulus);
    }
    __syncthreads();

    const int cols = int(smaller<i64>(shape.n - col, kLanes * kCols));
    if (arguments.output.addend.data == nullptr) {
      multiply<false>(arguments.output, b, batch, row, col, rows, cols);
    } else {
      multiply<true>(arguments.output, b, batch, row, col, rows, cols);
    }
  }

 private:
  using C = typename Config::C;
  using Product = OwnProduct<Config>;
  static constexpr int kDepth = Config::kDepth;
  static constexpr int kCols = Config::kCols;
  static constexpr int kLanes = Config::kLanes;
  static constexpr int kTileM = shallow_tile_rows(Config::kRows, kLanes);
  using Elements = typename Config::B[kCols][kDepth];
  using Line = Vector<typename Product::Value, kDepth>;

  TUNED_INLINE static void load_b(Elements& elements, const Arguments& arguments, u32 batch, i64 col) {
    using B = typename Config::B;
#pragma unroll
    for (int j = 0; j < kCols; ++j) {
      const B* column = arguments.b.at<B>(batch, col + j * kLanes, 0);
      const int depth = col + j * kLanes < arguments.shape.n ? int(arguments.shape.k) : 0;
#pragma unroll
      for (int k = 0; k < kDepth; ++k) elements[j][k] = k < depth ? column[k * arguments.b.col_stride] : B{};
    }
  }

  TUNED_INLINE static void share_a(const Arguments& arguments, u32 batch, i64 row, int rows) {
    using A = typename Config::A;
    const A* corner = arguments.a.at<A>(batch, row, 0);
#pragma unroll 4
    for (int index = int(threadIdx.x); index < kTileM * kDepth; index += kThreads) {
      const int r = Config::kAAlongK ? index / kDepth : index % kTileM;
      const int k = Config::kAAlongK ? index % kDepth : index / kTileM;
      const A element = r < rows && k < arguments.shape.k ? corner[arguments.a.offset(0, r, k)] : A{};
      reinterpret_cast<Line*>(shared_memory())[r].at[k] = Product::convert(element, arguments.output.modulus);
    }
  }

  template <bool kAdds>
  TUNED_INLINE static void multiply(const Output& out, const Line (&b)[kCols], u32 batch, i64 row, i64 col, int rows,
                                    int cols) {
    constexpr int kStep = kThreads / kLanes;
    const int first = int(threadIdx.x / kLanes);
    C* c = out.c.at<C>(batch, row + first, col);
#pragma unroll 1
    for (int r = first; r < rows; r += kStep, c += kStep * out.c.row_stride) {
      C addends[kCols] = {};
#pragma unroll
      for (int j = 0; j < kCols; ++j) {
        if (kAdds && j * kLanes < cols) addends[j] = *out.addend.at<C>(batch, row + r, col + j * kLanes);
      }
      const Line a = reinterpret_cast<const Line*>(shared_memory())[r];
      typename Product::Accumulator sums[kCols] = {};
#pragma unroll
      for (int i = 0; i < kCols * kDepth; ++i)
        Product::add(sums[i % kCols], a.at[i / kCols], b[i % kCols].at[i / kCols]);
#pragma unroll
      for (int j = 0; j < kCols; ++j) {
        const C result =
            combine<C, Config::kModular>(out, Product::total(sums[j], out.modulus), kAdds ? &addends[j] : nullptr);
        if (j * kLanes < cols) c[j * kLanes * out.c.col_stride] = result;
      }
    }
  }
};

}  // namespace tuned::kernels
