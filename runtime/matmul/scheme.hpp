#pragma once

#include "core/numeric.hpp"

namespace tuned::internal::matmul {

/// The numbers that an operand's elements become, and the byte planes that hold them.
struct Encoding {
  int bits = 0;
  bool is_signed = false;
  bool reduces = false;  ///< they are remainders of the modulus
  int planes = 0;
};

/// How an integer product becomes int8 products: all that tells limbs from residues.
struct Scheme {
  Encoding a;
  Encoding b;
  int moduli = 0;      ///< none for limbs
  int diagonals = 1;   ///< the sums that the core keeps for each element
  int64_t most_k = 0;  ///< for which those sums are exact

  [[nodiscard]] bool has_residues() const { return moduli != 0; }
  /// The planes of an operand that meet in one tile.
  [[nodiscard]] int tile_planes(const Encoding& operand) const { return has_residues() ? 1 : operand.planes; }
};

}  // namespace tuned::internal::matmul
