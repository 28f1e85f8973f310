// What the probe's kernels share with the host, which also runs the chains on the CPU.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

struct ProbeArguments {
  u8* memory;  ///< three arrays of `bytes` each
  i64 bytes;   ///< a power of two
  i64 rounds;
  u64 seed;  ///< the compiler cannot know what follows from it
};

constexpr int kProbeThreads = 256;

/// One round of a kernel of chains: that many steps in each of that many chains of a thread.
constexpr int kThroughputChains = 8;
constexpr int kThroughputSteps = 32;
constexpr int kLatencySteps = 256;

/// One round of the tensor kernel: that many instructions of each warp, or of each four warps for wgmma.
constexpr int kTensorInstructions = 16;
constexpr int kWgmmaSharedBytes = 256 * 64;

enum class ChainStep : u8 { add, multiply_add, wide_multiply_add, multiply_add_32, high_half };

/// The mixing function of SplitMix64.
TUNED_INLINE constexpr u64 scramble(u64 bits) {
  bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
  return bits ^ bits >> 31;
}

/// Chains in which every step needs the result of the one before. T is unsigned or a float, and Value is T or a
/// vector of it.
template <ChainStep kStep, class T, int kChains, class Value = T>
class Chains {
 public:
  TUNED_INLINE explicit Chains(u64 seed) : factor_(Value{} + draw(seed)), term_(Value{} + draw(seed + 1)) {
    for (int chain = 0; chain < kChains; ++chain) older_[chain] = newest_[chain] = Value{} + draw(seed + 2 + chain);
  }

  /// One step of every chain.
  TUNED_INLINE void advance() {
    unroll<kChains>([&](auto chain) { step(newest_[decltype(chain)::value], older_[decltype(chain)::value]); });
  }

  /// Whoever keeps the sum keeps every step.
  TUNED_INLINE void add_to(Value& sum) const {
    unroll<kChains>([&](auto chain) { sum += newest_[decltype(chain)::value]; });
  }

 private:
  static constexpr bool kReal = kIsSame<T, f32> || kIsSame<T, f64>;
  /// Two u16 would be multiplied as int, which may overflow.
  using Factor = Select<kIsSame<Value, u16>, u32, Value>;

  /// Floats lie in [1/2, 1), so that no chain reaches infinity or a subnormal.
  TUNED_INLINE static T draw(u64 seed) {
    const u64 bits = scramble(seed);
    return kReal ? T(f64(bits >> 48 | 1 << 16) / 0x1p17) : T(bits);
  }

  TUNED_INLINE void step(Value& newest, Value& older) const {
    if constexpr (kStep == ChainStep::add && !kReal) {
      // Sums of one term would become a product. These are Fibonacci's, of which each is needed twice.
      const Value sum = newest + older;
      older = newest;
      newest = sum;
    } else if constexpr (kStep == ChainStep::add) {
      newest += term_;
    } else if constexpr (kStep == ChainStep::multiply_add) {
      newest = Value(Factor(newest) * factor_ + term_);
    } else if constexpr (kStep == ChainStep::wide_multiply_add) {
      newest += (newest >> 32) * u32(factor_);
    } else if constexpr (kStep == ChainStep::multiply_add_32) {
      newest = newest * u32(factor_) + term_;
    } else {
      newest = u64(u128(newest) * factor_ >> 64);
    }
  }

  Value factor_;
  Value term_;
  Value newest_[kChains];
  Value older_[kChains];
};

}  // namespace tuned::kernels
