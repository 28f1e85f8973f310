// Packing bytes into words.
#pragma once

#include "ptx.cuh"

namespace tuned::kernels {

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
