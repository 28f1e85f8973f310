#include "matmul/reference.hpp"

#include <array>
#include <bit>
#include <cmath>

namespace tuned::internal::matmul {
namespace {

struct SignedMagnitude {
  bool negative;
  uint64_t magnitude;
};

SignedMagnitude integer_of(Word word, bool with_sign) {
  const Word sign = with_sign ? word >> 63 : 0;
  return {sign != 0, (word ^ -sign) + sign};
}

long double real_of(Word word, DType type) {
  return type == DType::float64 ? std::bit_cast<double>(word) : std::bit_cast<float>(static_cast<uint32_t>(word));
}

/// A natural number of three words, which holds 2^64 products of two words.
struct Natural {
  Uint128 low = 0;
  uint64_t high = 0;

  void add(Uint128 term) {
    low += term;
    high += low < term ? 1 : 0;
  }

  /// Long division, a word at a time, for a modulus of at most 2^64.
  [[nodiscard]] uint64_t modulo(Uint128 modulus) const {
    Uint128 rest = high % modulus;
    rest = (rest << 64 | low >> 64) % modulus;
    return static_cast<uint64_t>((rest << 64 | static_cast<uint64_t>(low)) % modulus);
  }
};

}  // namespace

Word word_of_real(long double value, DType type) {
  if (type == DType::float64) return std::bit_cast<Word>(static_cast<double>(value));
  return std::bit_cast<uint32_t>(static_cast<float>(value));
}

Reference::Reference(const MatmulKind& kind, uint64_t modulus, int64_t k)
    : kind_(kind), modulus_(kind.is_modular() ? modulus : Uint128{1} << kind.c_bits), k_(k) {}

Reference::Sum Reference::sum(std::span<const Word> row, std::span<const Word> col) const {
  Sum total;
  if (k_ == 0) return total;
  const auto add = is_integer(kind_.c) ? &Reference::add_integers : &Reference::add_reals;
  const int64_t laps = k_ / std::ssize(row);
  const int64_t rest = k_ % std::ssize(row);
  (this->*add)(total, row.first(rest), col.first(rest), laps + 1);
  if (laps > 0) (this->*add)(total, row.subspan(rest), col.subspan(rest), laps);
  return total;
}

void Reference::add_integers(Sum& sum, std::span<const Word> row, std::span<const Word> col, int64_t times) const {
  const bool row_has_sign = is_signed(kind_.a);
  const bool col_has_sign = is_signed(kind_.b);
  std::array<Natural, 2> by_sign{};
  for (std::size_t at = 0; at < row.size(); ++at) {
    const SignedMagnitude a = integer_of(row[at], row_has_sign);
    const SignedMagnitude b = integer_of(col[at], col_has_sign);
    by_sign[a.negative != b.negative ? 1 : 0].add(Uint128{a.magnitude} * b.magnitude);
  }
  const Uint128 once = (modulus_ + by_sign[0].modulo(modulus_) - by_sign[1].modulo(modulus_)) % modulus_;
  sum.residue = multiply_add(static_cast<uint64_t>(once), times, sum.residue);
}

void Reference::add_reals(Sum& sum, std::span<const Word> row, std::span<const Word> col, int64_t times) const {
  long double value = 0;
  long double magnitude = 0;
  for (std::size_t at = 0; at < row.size(); ++at) {
    const long double product = real_of(row[at], kind_.a) * real_of(col[at], kind_.b);
    value += product;
    magnitude += std::abs(product);
  }
  sum.value += value * times;
  sum.magnitude += magnitude * times;

  const auto is_whole = [](long double real) { return std::rint(real) == real; };
  for (std::size_t at = 0; at < row.size() && sum.whole; ++at) {
    sum.whole = is_whole(real_of(row[at], kind_.a)) && is_whole(real_of(col[at], kind_.b));
  }
}

/// (2^64 - 1)^2 + 2^64 - 1 < 2^128.
uint64_t Reference::multiply_add(uint64_t a, uint64_t b, uint64_t c) const {
  return static_cast<uint64_t>((Uint128{a} * b + c) % modulus_);
}

kernels::Expected Reference::element(const Sum& sum, kernels::Factor alpha, kernels::Factor beta, Word addend) const {
  if (!is_integer(kind_.c)) return real_element(sum, alpha.real, beta.real, addend);
  const auto [negative, magnitude] = integer_of(addend, is_signed(kind_.c));
  const auto residue = static_cast<uint64_t>(negative ? modulus_ - magnitude % modulus_ : magnitude);
  return {multiply_add(alpha.integer, sum.residue, multiply_add(beta.integer, residue, 0)), 0};
}

// Whatever the order, a product passes through at most k roundings on its way into the sum, each of relative size
// `unit`. There are none if all factors are whole and the magnitudes add up to at most 1 / unit, since every partial
// sum is then a whole number that the type holds. Two more cover the errors of this reference, and three the output.
kernels::Expected Reference::real_element(const Sum& sum, double alpha, double beta, Word addend) const {
  const long double unit = kind_.c == DType::float64 ? 0x1p-53L : 0x1p-24L;
  const auto growth = [&](long double roundings) { return std::expm1(roundings * unit); };
  const bool cuts_inputs = kind_.precision == Precision::tf32;  // each by up to 2^-10
  const bool exact = !cuts_inputs && sum.whole && sum.magnitude * unit <= 1;
  const long double roundings = static_cast<long double>(k_) + 2 + (cuts_inputs ? 0x1p-9L / unit : 0);

  const long double scaled_addend = beta * real_of(addend, kind_.c);
  const long double sum_error = exact ? 0 : std::abs(alpha) * sum.magnitude * growth(roundings);
  const long double size = std::abs(alpha) * sum.magnitude + sum_error + std::abs(scaled_addend);
  const long double output_error = alpha == 1 && beta == 0 ? 0 : size * growth(3);
  return {word_of_real(alpha * sum.value + scaled_addend, kind_.c), static_cast<double>(sum_error + output_error)};
}

}  // namespace tuned::internal::matmul
