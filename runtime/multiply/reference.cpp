#include "multiply/reference.hpp"

#include <algorithm>
#include <utility>

namespace tuned::internal::multiply {
namespace {

using kernels::low_mask;

/// An IEEE binary format.
class Format {
 public:
  explicit Format(DType type)
      : sign_(uint64_t{1} << (size_bits(type) - 1)),
        fraction_bits_(mantissa_bits(type) - 1),
        infinity_(sign_ - (uint64_t{1} << fraction_bits_)),
        least_exponent_(1 - static_cast<int>(infinity_ >> (fraction_bits_ + 1)) - fraction_bits_) {}

  [[nodiscard]] bool is_nan(uint64_t bits) const { return (bits & ~sign_) > infinity_; }

  [[nodiscard]] uint64_t multiply(uint64_t x, uint64_t y) const {
    const uint64_t sign = (x ^ y) & sign_;
    const uint64_t least = std::min(x & ~sign_, y & ~sign_);
    const uint64_t most = std::max(x & ~sign_, y & ~sign_);
    if (most > infinity_ || (most == infinity_ && least == 0)) return sign_ - 1;
    if (most == infinity_ || least == 0) return sign | (least == 0 ? 0 : infinity_);
    const Number a = decode(least);
    const Number b = decode(most);
    return sign | nearest({a.digits * b.digits, a.exponent + b.exponent});
  }

  [[nodiscard]] uint64_t add(uint64_t x, uint64_t y) const {
    if ((x & ~sign_) < (y & ~sign_)) std::swap(x, y);
    const bool subtracts = ((x ^ y) & sign_) != 0;
    const bool cancels = (x ^ y) == sign_;
    if (is_nan(x) || ((x & ~sign_) == infinity_ && cancels)) return sign_ - 1;
    if (cancels) return 0;
    const Number a = decode(x & ~sign_);
    const Number b = decode(y & ~sign_);
    const int distance = a.exponent - b.exponent;
    if ((x & ~sign_) == infinity_ || distance > 64) return x;  // y is far below its last place
    const Uint128 digits = a.digits << distance;
    return (x & sign_) | nearest({subtracts ? digits - b.digits : digits + b.digits, b.exponent});
  }

 private:
  /// digits * 2^exponent
  struct Number {
    Uint128 digits;
    int exponent;
  };

  [[nodiscard]] Number decode(uint64_t magnitude) const {
    const uint64_t binade = std::max<uint64_t>(magnitude >> fraction_bits_, 1) - 1;
    return {magnitude - (binade << fraction_bits_), least_exponent_ + static_cast<int>(binade)};
  }

  /// Drops digits until the rest fit and their last place exists. A carry runs into the exponent's field.
  [[nodiscard]] uint64_t nearest(Number number) const {
    bool half = false;
    bool more = false;
    for (; number.digits >> (fraction_bits_ + 1) != 0 || number.exponent < least_exponent_; ++number.exponent) {
      more = more || half;
      half = number.digits % 2 != 0;
      number.digits /= 2;
    }
    for (; number.digits >> fraction_bits_ == 0 && number.exponent > least_exponent_; --number.exponent)
      number.digits *= 2;
    if (half && (more || number.digits % 2 != 0)) ++number.digits;
    const Uint128 magnitude =
        number.digits + (static_cast<Uint128>(number.exponent - least_exponent_) << fraction_bits_);
    return static_cast<uint64_t>(std::min<Uint128>(magnitude, infinity_));
  }

  uint64_t sign_;
  int fraction_bits_;
  uint64_t infinity_;
  int least_exponent_;  ///< of a subnormal's last place
};

struct Integer {
  Uint128 magnitude;
  bool negative;

  static Integer of(DType type, uint64_t bits) {
    const bool negative = is_signed(type) && bits >> (size_bits(type) - 1) != 0;
    return {negative ? -bits & low_mask(size_bits(type)) : bits, negative};
  }
  [[nodiscard]] Uint128 wrapped() const { return negative ? -magnitude : magnitude; }
  [[nodiscard]] Uint128 remainder(uint64_t q) const { return (negative ? q - magnitude % q : magnitude) % q; }
};

}  // namespace

kernels::Halves<uint64_t> reference_element(const MultiplyKind& kind, uint64_t modulus,
                                            const std::array<uint64_t, Nest::kTerms>& terms) {
  const bool has_addend = kind.terms[Nest::kAddend].spread != Spread::none;
  if (!is_integer(kind.type)) {
    const Format format(kind.type);
    const uint64_t product = format.multiply(terms[Nest::kX], terms[Nest::kY]);
    return {has_addend ? format.add(product, terms[Nest::kAddend]) : product, 0};
  }
  const auto integer = [&](int term) { return Integer::of(kind.terms.at(term).type, terms.at(term)); };
  const Integer x = integer(Nest::kX);
  const Integer y = integer(Nest::kY);
  const Integer product{x.magnitude * y.magnitude, x.negative != y.negative};
  const Integer addend = has_addend ? integer(Nest::kAddend) : Integer{};
  if (kind.result == Result::remainder) {
    return {static_cast<uint64_t>((product.remainder(modulus) + addend.remainder(modulus)) % modulus), 0};
  }
  const Uint128 sum = product.wrapped() + addend.wrapped();
  if (kind.type == DType::boolean) return {sum != 0 ? 1U : 0U, 0};
  const int bits = size_bits(kind.type);
  const auto low = static_cast<uint64_t>(sum & low_mask(bits));
  const auto high = static_cast<uint64_t>(sum >> bits & low_mask(bits));
  return {kind.result == Result::high ? high : low, kind.result == Result::both ? high : 0};
}

kernels::Halves<uint64_t> reference_product(DType type, Result result, uint64_t modulus, uint64_t x, uint64_t y) {
  return reference_element({.type = type, .result = result, .terms = {{{type}, {type}, {type}}}}, modulus, {x, y});
}

bool is_nan(DType type, uint64_t bits) { return !is_integer(type) && Format(type).is_nan(bits); }

}  // namespace tuned::internal::multiply
