// Residues of words, and packing bytes into words.
#pragma once

#include "matmul/tensor_core/moduli.cuh"
#include "ptx/any.cuh"

namespace tuned::kernels {

template <class Word>
TUNED_INLINE u32 residue_of(Word number, const Reducer& reducer) {
  u32 sum = dot_bytes(u32(number), reducer.low_weights, reducer.start);
  if constexpr (sizeof(Word) == 8) sum = dot_bytes(u32(number >> 32), reducer.high_weights, sum);
  return subtract_quotient(sum, reducer.reciprocal, reducer.modulus);
}

/// Byte `index` of each of four words. Bytes 0 and 1 share their first two steps, and so do bytes 2 and 3.
TUNED_INLINE u32 gather_bytes(u32 first, u32 second, u32 third, u32 fourth, u32 index) {
  const u32 pairs = index < 2 ? 0x5140 : 0x7362;
  return pick_bytes(pick_bytes(first, second, pairs), pick_bytes(third, fourth, pairs),
                    index % 2 == 0 ? 0x5410 : 0x7632);
}

/// The same of 16.
TUNED_INLINE Vector<u32, 4> gather_bytes(const u32 (&words)[16], u32 index) {
  Vector<u32, 4> bytes;
#pragma unroll
  for (int i = 0; i < 16; i += 4)
    bytes.at[i / 4] = gather_bytes(words[i], words[i + 1], words[i + 2], words[i + 3], index);
  return bytes;
}

}  // namespace tuned::kernels
