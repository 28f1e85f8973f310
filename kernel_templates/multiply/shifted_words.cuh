// Moving words at addresses that are aligned only to an element. A shift is the same for all threads of a kernel.
#pragma once

#include "common/half.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

/// The word that starts `bytes` into low, for 0 to 3, and goes on into high.
TUNED_INLINE u32 word_across(u32 low, u32 high, u32 bytes) { return pick_bytes(low, high, 0x3210 + 0x1111 * bytes); }

/// Loads `kWords` words from `shift` bytes past an aligned address, as the aligned vectors that hold them. The second
/// of those is the next thread's first, so it costs no traffic to memory.
template <class T, int kWords, bool kShifted>
class Window {
 public:
  using Words = Vector<u32, kWords>;

  TUNED_INLINE void load(const Words* aligned, u32 shift) {
    load_words(low_, aligned);
    if (kShifted && shift != 0) load_words(high_, aligned + 1);
  }

  [[nodiscard]] TUNED_INLINE Words words(u32 shift) const { return kShifted ? moved_by(shift) : low_; }

 private:
  /// Registers cannot be indexed, so each bit of the shift moves them all or none.
  [[nodiscard]] TUNED_INLINE Words moved_by(u32 shift) const {
    u32 all[2 * kWords];
#pragma unroll
    for (int i = 0; i < kWords; ++i) all[i] = low_.at[i], all[kWords + i] = high_.at[i];
#pragma unroll
    for (int step = kWords / 2; 4 * step >= int(larger(sizeof(T), sizeof(u32))); step /= 2) {
#pragma unroll
      for (int i = 0; i < kWords + step; ++i) all[i] = (shift & 4 * step) != 0 ? all[i + step] : all[i];
    }
    Words moved;
#pragma unroll
    for (int i = 0; i < kWords; ++i) moved.at[i] = sizeof(T) < 4 ? word_across(all[i], all[i + 1], shift % 4) : all[i];
    return moved;
  }

  Words low_{};
  Words high_{};
};

/// Stores these bytes and no others: as one vector where the address allows, else as words, and elements at the ends.
template <class T, int kWords>
TUNED_INLINE void store_anywhere(T* to, const Vector<u32, kWords>& words) {
  const u32 shift = reinterpret_cast<u64>(to) % sizeof words;
  if (shift == 0) {
    store_words(reinterpret_cast<Vector<u32, kWords>*>(to), words);
  } else if constexpr (sizeof(T) >= 4) {
    constexpr int kCount = sizeof words / sizeof(T);
    const auto elements = bits_as<Vector<T, kCount>>(words);
#pragma unroll
    for (int i = 0; i < kCount; ++i) to[i] = elements.at[i];
  } else {
    constexpr int kInWord = 4 / sizeof(T);
    const u32 lead_bytes = (0 - shift) % 4;
    u32* whole = reinterpret_cast<u32*>(to + lead_bytes / sizeof(T));
#pragma unroll
    for (int i = 0; i + 1 < kWords; ++i) whole[i] = word_across(words.at[i], words.at[i + 1], lead_bytes);
#pragma unroll
    for (int i = 0; i < kInWord; ++i) {
      const bool leads = i * sizeof(T) < lead_bytes;
      to[leads ? i : (kWords - 1) * kInWord + i] = T((leads ? words.at[0] : words.at[kWords - 1]) >> i * kBitsOf<T>);
    }
  }
}

}  // namespace tuned::kernels
