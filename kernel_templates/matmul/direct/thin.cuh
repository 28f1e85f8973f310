// A tall A times a narrow B: A streams from memory into registers once, and B comes from the cache.
// With one lane, threads are independent, which also suits batches of tiny matrices.
#pragma once

#include "matmul/direct/arguments.cuh"
#include "matmul/direct/own_product.cuh"
#include "matmul/patch.cuh"
#include "matmul/writer.cuh"

namespace tuned::kernels {

/// `kLanes` threads share one unit of work, kRows by kCols sums, and take turns at kDepth values of k.
/// Config has those, and: types A, B and C; kModular; kAAlongK and kBAlongK; what the product needs.
template <class Config>
class Thin {
 public:
  using Arguments = DirectArguments;
  static constexpr int kThreads = kDirectThreads;
  static constexpr int kBlocksPerProcessor = Config::kBlocksPerProcessor;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    u32 rest = blockIdx.x * kUnits + (Config::kAAlongK ? threadIdx.x / kLanes : threadIdx.x % kUnits);
    const i64 row = i64(arguments.units_m.take_remainder(rest)) * kRows;
    const i64 col = i64(arguments.units_n.take_remainder(rest)) * kCols;
    const u32 output_batch = rest;
    const u32 batch = arguments.batches.take_remainder(rest);
    const Unit unit{rest < arguments.splits, batch, rest, output_batch, row, col};
    Sums sums = {};
    if (unit.exists) accumulate(arguments, unit, sums);
    if constexpr (kLanes > 1) {
      join_and_store(arguments, unit, sums);
    } else if (unit.exists) {
      store_alone(arguments, unit, sums);
    }
  }

 private:
  using Product = OwnProduct<Config>;
  using Sum = SumFor<typename Config::C, Config::kModular>;
  static constexpr int kRows = Config::kRows;
  static constexpr int kCols = Config::kCols;
  static constexpr int kDepth = Config::kDepth;
  static constexpr int kLanes = Config::kLanes;
  static constexpr int kUnits = kThreads / kLanes;
  using Sums = typename Product::Accumulator[kRows * kCols];
  using PatchA = Patch<typename Config::A, kRows, kDepth, Config::kAAlongK>;
  using PatchB = Patch<typename Config::B, kCols, kDepth, Config::kBAlongK>;

  struct Unit {
    bool exists;
    u32 batch;
    u32 split;
    u32 output_batch;
    i64 row;
    i64 col;
  };

  // Neighbouring threads read neighbouring elements of A: they are lanes of one unit if A lies along k.
  static constexpr int kLaneStep = Config::kAAlongK ? 1 : kUnits;
  TUNED_INLINE static int lane() { return int(threadIdx.x / kLaneStep % kLanes); }

  TUNED_INLINE static void accumulate(const Arguments& arguments, const Unit& unit, Sums& sums) {
    const Shape& shape = arguments.shape;
    const i64 split_k = unit.split * arguments.k_per_split;
    const i64 first_k = split_k + lane() * kDepth;
    const auto* next_a = arguments.a.at<const typename Config::A>(unit.batch, unit.row, first_k);
    const auto* next_b = arguments.b.at<const typename Config::B>(unit.batch, unit.col, first_k);
    const bool vectors_a = PatchA::has_vectors(arguments.a);
    const bool vectors_b = PatchB::has_vectors(arguments.b);
    for (i64 left = smaller(split_k + arguments.k_per_split, shape.k) - first_k; left > 0; left -= kLanes * kDepth) {
      PatchA a;
      PatchB b;
      a.load(arguments.a, next_a, shape.m - unit.row, left, vectors_a);
      b.load(arguments.b, next_b, shape.n - unit.col, left, vectors_b);
      next_a += kLanes * kDepth * arguments.a.col_stride;
      next_b += kLanes * kDepth * arguments.b.col_stride;
      multiply(sums, a, b, arguments.output.modulus);
    }
  }

  TUNED_INLINE static void multiply(Sums& sums, const PatchA& a, const PatchB& b, const Modulus& modulus) {
#pragma unroll
    for (int k = 0; k < kDepth; ++k) {
      typename Product::Value values_b[kCols];
#pragma unroll
      for (int col = 0; col < kCols; ++col) values_b[col] = Product::convert(b.at(col, k), modulus);
#pragma unroll
      for (int row = 0; row < kRows; ++row) {
        const auto value_a = Product::convert(a.at(row, k), modulus);
#pragma unroll
        for (int col = 0; col < kCols; ++col) Product::add(sums[row * kCols + col], value_a, values_b[col]);
      }
    }
  }

  struct Rows {
    static constexpr int kParts = kRows;
    static constexpr int kCount = kCols;
    static constexpr int kWidth = smaller(kCols, 16 / int(sizeof(typename Config::C)));
    TUNED_INLINE static constexpr Place of_part(int part) { return {part, 0}; }
    TUNED_INLINE static constexpr Place within(int index) { return {0, index}; }
  };

  TUNED_INLINE static void store_alone(const Arguments& arguments, const Unit& unit, const Sums& sums) {
    Sum totals[kRows][kCols];
#pragma unroll
    for (int i = 0; i < kRows * kCols; ++i)
      totals[i / kCols][i % kCols] = Product::total(sums[i], arguments.output.modulus);
    Writer<typename Config::C, Config::kModular, Rows>::store(arguments.output, arguments.shape, unit.output_batch,
                                                              unit.row, unit.col, totals);
  }

  /// Lanes leave their sums in shared memory, and each then adds up some of them, in a fixed order.
  TUNED_INLINE static void join_and_store(const Arguments& arguments, const Unit& unit, const Sums& sums) {
    constexpr int kRound = smaller(kRows * kCols, kThinRound);
    const Modulus& modulus = arguments.output.modulus;
    Sum* shared = reinterpret_cast<Sum*>(shared_memory()) + threadIdx.x;
#pragma unroll
    for (int first = 0; first < kRows * kCols; first += kRound) {
#pragma unroll
      for (int i = 0; i < kRound; ++i) shared[i * kThinRow] = Product::total(sums[first + i], modulus);
      __syncthreads();
#pragma unroll 1
      for (int i = lane(); i < kRound; i += kLanes) {
        const i64 row = unit.row + (first + i) / kCols;
        const i64 col = unit.col + (first + i) % kCols;
        if (!unit.exists || row >= arguments.shape.m || col >= arguments.shape.n) continue;
        const Sum* parts = shared + i * kThinRow - lane() * kLaneStep;
        Sum sum = parts[0];
#pragma unroll 8
        for (int part = 1; part < kLanes; ++part)
          sum = add_sums<Config::kModular>(sum, parts[part * kLaneStep], modulus);
        store<typename Config::C, Config::kModular>(arguments.output, unit.output_batch, row, col, sum);
      }
      __syncthreads();
    }
  }
};

}  // namespace tuned::kernels
