// What the tables of scratch operands are made of.
#pragma once

#include <array>

#include "base/random.hpp"
#include "kernel_templates/common/types.cuh"

namespace tuned::internal {

/// An element of any type as 64 bits: an integer extended by its sign, or the bits of a float.
using Word = kernels::u64;

/// The integer that the lowest `bits` bits of a word stand for.
inline Word extended(Word word, int bits, bool with_sign) {
  const int spare = 64 - bits;
  return with_sign ? static_cast<long long>(word << spare) >> spare : word & kernels::low_mask(bits);
}

/// A word of the bytes that show faults of sign and carry.
inline Word edge_bytes(Word noise) {
  constexpr std::array<Word, 4> kBytes{0x00, 0x7F, 0x80, 0xFF};
  Word word = 0;
  for (int byte = 0; byte < 8; ++byte, noise >>= 2) word = word << 8 | kBytes[noise % 4];
  return word;
}

/// Near the top of its length, where results come closest to their bounds; if long, not all ones, which hides faults.
inline Word modulus_of_length(int bits) { return kernels::low_mask(bits) - (bits >= 8 ? 58 : 0); }

}  // namespace tuned::internal
