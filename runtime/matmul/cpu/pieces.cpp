#include "matmul/cpu/pieces.hpp"

#include <algorithm>
#include <bit>
#include <limits>

namespace tuned::internal::matmul::host {
namespace {

using kernels::u64;

constexpr int kMostPieces = 4;

template <class Sum>
void add_wrapped(const double* partial, int shift, Sum* sums, int64_t count) {
  for (int64_t at = 0; at < count; ++at) sums[at] += static_cast<Sum>(static_cast<int64_t>(partial[at])) << shift;
}

/// A negative x times the weight is -x times q - weight. Either way the total is below 2^54 q, so its high word is
/// below q, as reduce() needs.
void add_modular(const double* partial, u64 weight, const kernels::Modulus q, u64* sums, int64_t count) {
  for (int64_t at = 0; at < count; ++at) {
    const auto x = static_cast<int64_t>(partial[at]);
    const Uint128 total = Uint128{static_cast<u64>(x < 0 ? -x : x)} * (x < 0 ? q.value - weight : weight) + sums[at];
    sums[at] = q.reduce(static_cast<u64>(total >> 64), static_cast<u64>(total));
  }
}

}  // namespace

int Cuts::partners(int a_piece) const {
  return std::min(b.pieces(), static_cast<int>(ceil_div(kept_bits - a_piece * a.piece_bits, b.piece_bits)));
}

int Cuts::products() const {
  int count = 0;
  for (int piece = 0; piece < a.pieces(); ++piece) count += partners(piece);
  return count;
}

// A piece of s bits is below 2^s in magnitude. So every partial sum of depth <= 2^d products is a whole number below
// 2^(d + s_a + s_b), which a double holds if d + s_a + s_b <= 53: nothing is rounded, in any order, fused or not.
// Four pieces on each side always fit, since 20 + 16 + 16 <= 53.
Cuts fit_pieces(Cuts cuts, int64_t depth) {
  const int room_bits = std::numeric_limits<double>::digits - static_cast<int>(std::bit_width<uint64_t>(depth - 1));
  Cuts best = cuts;
  int fewest = std::numeric_limits<int>::max();
  for (int a_pieces = 1; a_pieces <= kMostPieces; ++a_pieces) {
    for (int b_pieces = 1; b_pieces <= kMostPieces; ++b_pieces) {
      cuts.a.piece_bits = static_cast<int>(ceil_div(cuts.a.bits, a_pieces));
      cuts.b.piece_bits = static_cast<int>(ceil_div(cuts.b.bits, b_pieces));
      if (cuts.a.piece_bits + cuts.b.piece_bits > room_bits || cuts.products() >= fewest) continue;
      best = cuts;
      fewest = cuts.products();
    }
  }
  return best;
}

bool fit_cut(const Cut& cut, const u64* words, int64_t count) {
  const u64 bias = cut.with_sign ? u64{1} << (cut.bits - 1) : 0;
  u64 seen = 0;
  for (int64_t at = 0; at < count; ++at) seen |= words[at] + bias;
  return seen >> cut.bits == 0;
}

// Below the bits of 2^52, a piece of at most 52 bits reads as 2^52 + piece; unlike a conversion, this vectorises.
// Flipping a sign bit and then taking its value away extends the sign.
void extract_piece(const Cut& cut, int piece, const u64* words, double* pieces, int64_t count) {
  const int shift = piece * cut.piece_bits;
  const int bits = std::min(cut.piece_bits, cut.bits - shift);
  const u64 mask = kernels::low_mask(bits);
  const u64 sign = cut.with_sign && piece == cut.pieces() - 1 ? u64{1} << (bits - 1) : 0;
  const u64 zero = std::bit_cast<u64>(0x1p52) | sign;
  for (int64_t at = 0; at < count; ++at) {
    pieces[at] = std::bit_cast<double>((words[at] >> shift & mask) ^ zero) - std::bit_cast<double>(zero);
  }
}

void add_partial_sums(Form form, const double* partial, int a_shift, int b_shift, const kernels::Modulus& modulus,
                      void* sums, int64_t count) {
  if (form == Form::modular) {
    const u64 weight = modulus.multiply(modulus.reduce(u64{1} << a_shift), modulus.reduce(u64{1} << b_shift));
    add_modular(partial, weight, modulus, static_cast<u64*>(sums), count);
  } else if (form == Form::wrap32) {
    add_wrapped(partial, a_shift + b_shift, static_cast<kernels::u32*>(sums), count);
  } else {
    add_wrapped(partial, a_shift + b_shift, static_cast<u64*>(sums), count);
  }
}

}  // namespace tuned::internal::matmul::host
