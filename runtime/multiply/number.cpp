#include "multiply/number.hpp"

#include <bit>
#include <cmath>

#include "base/error.hpp"
#include "base/scalar.hpp"

namespace tuned::internal::multiply {
namespace {

/// Towards the neighbour whose last bit is set, so that rounding again, to fewer digits, is as if done at once.
float rounded_to_odd(double value) {
  const auto nearest = static_cast<float>(value);
  if (nearest == value || std::bit_cast<uint32_t>(nearest) % 2 == 1) return nearest;
  return std::nextafter(nearest, value > nearest ? HUGE_VALF : -HUGE_VALF);
}

uint64_t float_bits(double value, DType type) {
  if (type == DType::float64) return std::bit_cast<uint64_t>(value);
  if (type == DType::float32) return std::bit_cast<uint32_t>(static_cast<float>(value));
  return type == DType::float16 ? kernels::f16(rounded_to_odd(value)).bits : kernels::bf16(rounded_to_odd(value)).bits;
}

}  // namespace

TypedNumber typed_number(std::string_view name, const tuned_scalar& number, const MultiplyKind& kind) {
  if (!is_integer(kind.type)) return {kind.type, float_bits(real_value(name, number), kind.type)};
  const Int128 value = integer_value(name, number);
  if (kind.type == DType::boolean && value != 0 && value != 1) {
    fail(ErrorCode::invalid_argument, "{} is {}, but must be 0 or 1 for a bool result", name, value);
  }
  const auto bits = static_cast<uint64_t>(value);
  const Int128 bound = Int128{1} << value_bits(kind.type);
  const bool fits = value < bound && value >= (is_signed(kind.type) ? -bound : 0);
  if (fits || kind.result == Result::low) return {kind.type, bits & kernels::low_mask(size_bits(kind.type))};
  if (kind.result != Result::remainder) {
    fail(ErrorCode::invalid_argument, "{} is {}, but the halves of a wide product are {}, which must hold its factors",
         name, value, name_of(kind.type));
  }
  return {value < 0 ? DType::int64 : DType::uint64, bits};
}

}  // namespace tuned::internal::multiply
