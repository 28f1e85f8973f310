// What keeps a broken promise of a_bits or b_bits from giving a wrong bit. Kernels that rely on one watch the elements
// that they read, and raise a flag; the rescue kernel behind them then computes all of C again, at full width.
#pragma once

#include "common/types.cuh"

namespace tuned::kernels {

/// A word of device memory that is up when it holds `mark`. That is random, so the word needs no clearing beforehand.
struct Flag {
  /// These low bits are zero in a mark. The blocks of the rescue kernel count themselves there.
  static constexpr int kCountBits = 10;

  u64* word;  ///< null if there is nothing to flag
  u64 mark;

  [[nodiscard]] TUNED_INLINE bool is_up() const { return word != nullptr && (*word ^ mark) >> kCountBits == 0; }
  TUNED_INLINE void raise() const { *word = mark; }
};

/// The flags of one call: its own, and those that the packed forms of its prepared operands keep.
struct Guard {
  Flag own;
  Flag prepared[2];

  [[nodiscard]] TUNED_INLINE bool is_up() const { return own.is_up() || prepared[0].is_up() || prepared[1].is_up(); }
};

/// One thread's watch over elements of type T that should fit kBits bits; if those are 0, it costs nothing.
template <class T, int kBits>
class Watch {
 public:
  /// Adding 2^(bits - 1) maps the signed range onto [0, 2^bits), and nothing else.
  TUNED_INLINE void see(T element) {
    if constexpr (kBits > 0) seen_ |= Word(element) + (kIsSigned<T> ? Word(1) << (kBits - 1) : 0);
  }

  TUNED_INLINE void report(const Flag& flag) const {
    if (kBits > 0 && seen_ >> kBits != 0) flag.raise();
  }

 private:
  using Word = Select<sizeof(T) == 8, u64, u32>;
  Word seen_ = 0;
};

}  // namespace tuned::kernels
