// The element-wise product over a nest. A thread takes runs of a row that are aligned in the first output, wherever the
// row starts. As in multiply.cuh it issues all its loads first, and stores only the elements that it has loaded.
#pragma once

#include "multiply/array_cut.cuh"
#include "multiply/run_of_elements.cuh"

namespace tuned::kernels {

/// Config has X, Y, Addend and Out, each with the type Element and kSpread; kModuli, a Spread; kResult, a Result;
/// kDoubleFma; kLanes, the elements of a run; kRunBytes, its size in the widest array; and kLoads, the runs that a
/// thread has in flight.
template <class Config>
struct Broadcast {
  using Arguments = NestCut;
  static constexpr int kThreads = ArrayCut::kMostThreads;
  static constexpr int kBlocksPerProcessor = Config::kLoads * larger(Config::kRunBytes, 16) <= 32 ? 2 : 1;

  static TUNED_INLINE void run(const Arguments& cut) {
    const u32 pass = blockDim.x * kLoads;
#pragma unroll 1
    for (u32 first = blockIdx.x * pass + threadIdx.x; first < cut.runs; first += gridDim.x * pass) {
      Run runs[kLoads];
#pragma unroll
      for (int i = 0; i < kLoads; ++i) runs[i].load(cut, first + i * blockDim.x);
#pragma unroll
      for (const Run& each : runs) each.multiply(cut.nest);
    }
  }

 private:
  using T = typename Config::Out::Element;
  using Method = Select<Config::kDoubleFma, FmaMultiply, OwnMultiply>;
  static constexpr auto kResult = Result(Config::kResult);
  static constexpr auto kModuli = Spread(Config::kModuli);
  static constexpr bool kModular = kResult == Result::remainder;
  static constexpr int kLanes = Config::kLanes;
  static constexpr int kLoads = Config::kLoads;

  template <class Array>
  using RunOf = RunOfElements<typename Array::Element, kLanes, Spread(Array::kSpread)>;
  using Out = RunOf<typename Config::Out>;

  class Run {
   public:
    TUNED_INLINE void load(const NestCut& cut, u32 index) {
      exists_ = index < cut.runs;
      locate(cut, index);
      if (!exists_) return;
      x_.load(cut.nest, Nest::kX, at_[Nest::kX], lanes_);
      y_.load(cut.nest, Nest::kY, at_[Nest::kY], lanes_);
      addend_.load(cut.nest, Nest::kAddend, at_[Nest::kAddend], lanes_);
    }

    TUNED_INLINE void multiply(const Nest& nest) const {
      if (!exists_) return;
      Halves<typename Out::Elements> results;
#pragma unroll
      for (int lane = 0; lane < kLanes; ++lane) {
        const Divisor divisor = divisor_of(nest, lane);
        const auto term = [&](const auto& array) { return as_term<T, kModular>(array[lane], divisor); };
        Halves<T> result = element_product<Method, kResult>(term(x_), term(y_), divisor);
        if constexpr (Spread(Config::Addend::kSpread) != Spread::none) {
          result.first = with_addend<kModular>(result.first, term(addend_), divisor);
        }
        results.first.at[lane] = result.first;
        results.second.at[lane] = result.second;
      }
      Out::store(nest, Nest::kFirst, at_[Nest::kFirst], lanes_, results.first);
      if constexpr (kResult == Result::both)
        Out::store(nest, Nest::kSecond, at_[Nest::kSecond], lanes_, results.second);
    }

   private:
    TUNED_INLINE void locate(const NestCut& cut, u32 index) {
      const Nest& nest = cut.nest;
      const u32 run = cut.extents[0].take_remainder(index);
#pragma unroll
      for (i64& at : at_) at = 0;
#pragma unroll
      for (int axis = 1; axis < Nest::kMostAxes; ++axis) {
        if (axis >= nest.rank) break;
        advance(nest.axes[axis], cut.extents[axis].take_remainder(index));
      }
      const u64 row_start = reinterpret_cast<u64>(nest.data[Nest::kFirst]) / sizeof(T) + at_[Nest::kFirst];
      const int col = int(run) * kLanes - (Spread(Config::Out::kSpread) == Spread::full ? int(row_start % kLanes) : 0);
      advance(nest.axes[0], col);
      lanes_ = {larger(-col, 0), smaller(int(nest.axes[0].extent) - col, kLanes)};
      exists_ = exists_ && lanes_.first < lanes_.end;
    }

    template <class Steps>
    TUNED_INLINE void advance(const Nest::Axis& axis, Steps steps) {
#pragma unroll
      for (int array = 0; array < Nest::kArrays; ++array) at_[array] += steps * axis.strides[array];
    }

    /// A lane outside the row takes the modulus of one within.
    [[nodiscard]] TUNED_INLINE Divisor divisor_of(const Nest& nest, int lane) const {
      if constexpr (kModuli == Spread::none) return nest.divisor;
      const i64 along = (lanes_.has(lane) ? lane : lanes_.first) * nest.axes[0].strides[Nest::kModuli];
      const auto* moduli = static_cast<const Divisor*>(nest.data[Nest::kModuli]);
      return moduli[at_[Nest::kModuli] + (kModuli == Spread::column ? 0 : along)];
    }

    i64 at_[Nest::kArrays];  ///< the offsets of lane 0
    LaneRange lanes_;
    bool exists_;
    RunOf<typename Config::X> x_;
    RunOf<typename Config::Y> y_;
    RunOf<typename Config::Addend> addend_;
  };
};

}  // namespace tuned::kernels
