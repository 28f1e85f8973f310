// Chooses, for each row of A and column of B, the power of two that brings its 2-norm just under 2^kBits.
// By the Cauchy-Schwarz inequality, every sum of the rounded integers is then under 2^(2 kBits) in magnitude.
#pragma once

#include "matmul/tensor_core/arguments.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// A sum of squares that neither overflows nor underflows: huge and tiny doubles are summed apart, scaled.
struct Squares {
  static constexpr int kShift = 600;
  static constexpr f64 kUp = 0x1p600;
  static constexpr f64 kDown = 0x1p-600;

  f64 huge;
  f64 middle;  ///< a NaN lands here
  f64 tiny;

  template <class T>
  TUNED_INLINE void add(T element) {
    const f64 size = element < 0 ? -f64(element) : f64(element);
    if (sizeof(T) == 8 && size > 0x1p400) {
      huge += (size * kDown) * (size * kDown);
    } else if (sizeof(T) == 8 && size < 0x1p-400) {
      tiny += (size * kUp) * (size * kUp);
    } else {
      middle += size * size;
    }
  }

  /// The norm times 2^exponent is at most 2^bits / (1 + 2^-10), and over half of that. Rounding k <= 65536 elements
  /// adds at most 128 to it, which that margin covers.
  [[nodiscard]] TUNED_INLINE i32 exponent(int bits) const {
    constexpr u64 kInfinity = 0x7FFULL << 52;
    if ((bits_as<u64>(middle) & low_mask(63)) > kInfinity) return Scaled::kHasNan;
    const int shift = huge > 0 ? kShift : middle > 0 ? 0 : -kShift;
    const f64 sum = huge > 0 ? huge + middle * kDown * kDown : middle > 0 ? middle + tiny * kDown * kDown : tiny;
    if (bits_as<u64>(sum) == kInfinity) return Scaled::kHasInfinity;
    if (sum == 0) return 0;
    const int above = int(bits_as<u64>(sum * (1 + 0x1p-9)) >> 52) - 1022;  // the padded sum is under 2^above
    return bits - ((above + 1) >> 1) - shift;
  }
};

/// Config: type T; kBits; kAAlongK and kBAlongK.
template <class Config>
class Scale {
 public:
  using Arguments = ScaleArguments;
  static constexpr int kThreads = kScaleRows * kScaleRows;
  static constexpr int kBlocksPerProcessor = 1;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    if (blockIdx.x < arguments.a.blocks) {
      scale(arguments.a, blockIdx.x, Config::kAAlongK);
    } else {
      scale(arguments.b, blockIdx.x - arguments.a.blocks, Config::kBAlongK);
    }
  }

 private:
  using T = typename Config::T;
  static_assert(sizeof(Squares) == kScaleSums * sizeof(f64));

  TUNED_INLINE static void scale(const ScaleJob& job, u32 block, bool along_k) {
    constexpr int kInFlight = 8;
    const u32 blocks_rows = u32(divide_up(job.rows, kScaleRows));
    const u32 batch = block / blocks_rows;
    const u32 lane = along_k ? threadIdx.x % kScaleRows : threadIdx.x / kScaleRows;
    const i64 row =
        i64(block % blocks_rows) * kScaleRows + (along_k ? threadIdx.x / kScaleRows : threadIdx.x % kScaleRows);

    Squares squares{};
    for (i64 first = lane; row < job.rows && first < job.k; first += kInFlight * kScaleRows) {
      T elements[kInFlight];
#pragma unroll
      for (int i = 0; i < kInFlight; ++i) {
        const i64 k = first + i * kScaleRows;
        elements[i] = k < job.k ? *job.operand.source.at<T>(batch, row, k) : T(0);
      }
#pragma unroll
      for (const T element : elements) squares.add(element);
    }

    Squares* shared = reinterpret_cast<Squares*>(shared_memory()) + threadIdx.x;
    *shared = squares;
    __syncthreads();
    if (lane != 0 || row >= job.rows) return;
    for (int other = 1; other < kScaleRows; ++other) {
      const Squares& part = shared[along_k ? other : other * kScaleRows];
      squares = {squares.huge + part.huge, squares.middle + part.middle, squares.tiny + part.tiny};
    }
    job.operand.exponent(batch, row) = squares.exponent(Config::kBits);
  }
};

}  // namespace tuned::kernels
