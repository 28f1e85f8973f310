// Residues of words, and packing bytes into words.
#pragma once

#include "matmul/tensor_core/moduli.cuh"
#include "ptx/ptx.cuh"

namespace tuned::kernels {

template <class Word>
TUNED_INLINE u32 residue_of(Word number, const Reducer& reducer) {
  u32 sum = dot_bytes(u32(number), reducer.low_weights, reducer.start);
  if constexpr (sizeof(Word) == 8) sum = dot_bytes(u32(number >> 32), reducer.high_weights, sum);
  return subtract_quotient(sum, reducer.reciprocal, reducer.modulus);
}

/// Byte `index` of each of 16 words.
TUNED_INLINE Vector<u32, 4> gather_bytes(const u32 (&words)[16], u32 index) {
  const u32 selector = 0x40 + 0x11 * index;
  Vector<u32, 4> bytes;
#pragma unroll
  for (int i = 0; i < 16; i += 4) {
    bytes.at[i / 4] = pick_bytes(pick_bytes(words[i], words[i + 1], selector),
                                 pick_bytes(words[i + 2], words[i + 3], selector), 0x5410);
  }
  return bytes;
}

}  // namespace tuned::kernels
