#include "multiply/reference.hpp"

#include <algorithm>

namespace tuned::internal::multiply {
namespace {

using kernels::low_mask;

/// An IEEE binary format.
class Format {
 public:
  explicit Format(DType type)
      : sign_(uint64_t{1} << (size_bits(type) - 1)),
        fraction_bits_(type == DType::float64   ? 52
                       : type == DType::float32 ? 23
                       : type == DType::float16 ? 10
                                                : 7),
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

}  // namespace

kernels::Halves<uint64_t> reference_product(DType type, Result result, uint64_t modulus, uint64_t x, uint64_t y) {
  if (!is_integer(type)) return {Format(type).multiply(x, y), 0};
  const int bits = size_bits(type);
  const auto is_negative = [&](uint64_t value) { return is_signed(type) && value >> (bits - 1) != 0; };
  const auto magnitude_of = [&](uint64_t value) { return is_negative(value) ? -value & low_mask(bits) : value; };
  const Uint128 magnitude = Uint128{magnitude_of(x)} * magnitude_of(y);
  const bool negative = is_negative(x) != is_negative(y);
  if (result == Result::remainder) {
    return {static_cast<uint64_t>((negative ? modulus - magnitude % modulus : magnitude) % modulus), 0};
  }
  const Uint128 product = negative ? -magnitude : magnitude;
  const auto low = static_cast<uint64_t>(product & low_mask(bits));
  const auto high = static_cast<uint64_t>(product >> bits & low_mask(bits));
  return {result == Result::high ? high : low, result == Result::both ? high : 0};
}

bool is_nan(DType type, uint64_t bits) { return !is_integer(type) && Format(type).is_nan(bits); }

}  // namespace tuned::internal::multiply
