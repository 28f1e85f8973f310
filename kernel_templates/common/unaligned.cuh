// Reading a run of narrow elements at any address, in words.
#pragma once

#include "ptx/any.cuh"

namespace tuned::kernels {

/// So many elements must follow a run in its line of the matrix, since whole words are read.
template <class T>
constexpr int kOverhang = 4 / int(sizeof(T));

/// The first word may begin before the run. It is aligned, so it lies in the same allocation.
template <int kWords>
TUNED_INLINE Vector<u32, kWords> load_unaligned(const void* from) {
  const u32 shift = u32(reinterpret_cast<u64>(from) % 4);
  const auto* words = reinterpret_cast<const u32*>(static_cast<const u8*>(from) - shift);
  Vector<u32, kWords> run;
#pragma unroll
  for (int i = 0; i < kWords; ++i) run.at[i] = pick_bytes(words[i], words[i + 1], 0x3210 + 0x1111 * shift);
  return run;
}

}  // namespace tuned::kernels
