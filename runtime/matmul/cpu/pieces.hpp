// Integers cut into pieces so small that doubles multiply and sum them exactly.
#pragma once

#include "matmul/cpu/micro_kernels.hpp"

namespace tuned::internal::matmul::host {

/// The lowest `bits` bits of a word, in pieces of `piece_bits`. Only the last piece has the sign, if there is one.
struct Cut {
  int bits = 64;
  bool with_sign = false;
  int piece_bits = 64;

  [[nodiscard]] int pieces() const { return static_cast<int>(ceil_div(bits, piece_bits)); }
};

struct Cuts {
  Cut a;
  Cut b;
  int kept_bits = 128;  ///< of a product: the pairs of pieces that lie above are left out

  /// How many of B's pieces, from the lowest, one piece of A is multiplied by.
  [[nodiscard]] int partners(int a_piece) const;
  [[nodiscard]] int products() const;
};

/// Sets the pieces' sizes for the fewest products whose sums of `depth` terms, at most 2^20, are exact.
Cuts fit_pieces(Cuts cuts, int64_t depth);

/// Whether a cut of fewer than 64 bits leaves out nothing of these words.
bool fit_cut(const Cut& cut, const kernels::u64* words, int64_t count);

void extract_piece(const Cut& cut, int piece, const kernels::u64* words, double* pieces, int64_t count);

/// sums += 2^(a_shift + b_shift) partial, in an integer form.
void add_partial_sums(Form form, const double* partial, int a_shift, int b_shift, const kernels::Modulus& modulus,
                      void* sums, int64_t count);

}  // namespace tuned::internal::matmul::host
