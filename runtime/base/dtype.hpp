#pragma once

#include <tuned/tuned.h>

#include <array>
#include <cstdint>
#include <string_view>

namespace tuned::internal {

/// The values are those of tuned_dtype.
enum class DType : std::uint8_t {
  int8 = TUNED_INT8,
  uint8,
  int16,
  uint16,
  int32,
  uint32,
  int64,
  uint64,
  float16,
  bfloat16,
  float32,
  float64
};

/// Narrowest first.
inline constexpr std::array kIntegerTypes{DType::int8,  DType::uint8,  DType::int16, DType::uint16,
                                          DType::int32, DType::uint32, DType::int64, DType::uint64};

constexpr bool is_integer(DType type) { return type <= DType::uint64; }
constexpr bool is_signed(DType type) { return !is_integer(type) || static_cast<int>(type) % 2 == 1; }

constexpr int size_bytes(DType type) {
  if (is_integer(type)) return 1 << (static_cast<int>(type) - 1) / 2;
  return type == DType::float64 ? 8 : type == DType::float32 ? 4 : 2;
}
constexpr int size_bits(DType type) { return 8 * size_bytes(type); }

/// The significant bits of a float type, with the implicit one.
constexpr int mantissa_bits(DType type) {
  return type == DType::float64 ? 53 : type == DType::float32 ? 24 : type == DType::float16 ? 11 : 8;
}

/// The narrowest integer type of at least `bits` bits, for bits <= 64.
constexpr DType integer_type(int bits, bool with_sign) {
  for (const DType type : kIntegerTypes) {
    if (size_bits(type) >= bits && is_signed(type) == with_sign) return type;
  }
  return DType::uint64;
}

/// "int32".
std::string_view name_of(DType type);
/// "i32": the type's name in kernel templates.
std::string_view short_name_of(DType type);
/// Takes either name, in any letter case. The error for an unknown one lists those that exist.
DType parse_dtype(std::string_view text);

}  // namespace tuned::internal
