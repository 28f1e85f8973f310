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
  float64,
  boolean
};

/// Narrowest first.
inline constexpr std::array kIntegerTypes{DType::int8,  DType::uint8,  DType::int16, DType::uint16,
                                          DType::int32, DType::uint32, DType::int64, DType::uint64};

/// All that tells one type from another.
struct TypeRow {
  DType type;
  std::string_view name;
  std::string_view short_name;  ///< as in kernel templates
  int bytes;
  bool is_signed;
  int mantissa_bits;  ///< of a float, with the implicit one; 0 for an integer or bool
};

/// In the order of the codes, from 1.
inline constexpr std::array<TypeRow, 13> kTypes{{
    {DType::int8, "int8", "i8", 1, true, 0},
    {DType::uint8, "uint8", "u8", 1, false, 0},
    {DType::int16, "int16", "i16", 2, true, 0},
    {DType::uint16, "uint16", "u16", 2, false, 0},
    {DType::int32, "int32", "i32", 4, true, 0},
    {DType::uint32, "uint32", "u32", 4, false, 0},
    {DType::int64, "int64", "i64", 8, true, 0},
    {DType::uint64, "uint64", "u64", 8, false, 0},
    {DType::float16, "float16", "f16", 2, true, 11},
    {DType::bfloat16, "bfloat16", "bf16", 2, true, 8},
    {DType::float32, "float32", "f32", 4, true, 24},
    {DType::float64, "float64", "f64", 8, true, 53},
    {DType::boolean, "bool", "bool", 1, false, 0},
}};

constexpr const TypeRow& row_of(DType type) { return kTypes[static_cast<std::size_t>(type) - 1]; }

constexpr int mantissa_bits(DType type) { return row_of(type).mantissa_bits; }
constexpr bool is_integer(DType type) { return mantissa_bits(type) == 0; }
constexpr bool is_signed(DType type) { return row_of(type).is_signed; }
constexpr int size_bytes(DType type) { return row_of(type).bytes; }
constexpr int size_bits(DType type) { return 8 * size_bytes(type); }
/// Those of an integer, without its sign.
constexpr int value_bits(DType type) { return size_bits(type) - (is_signed(type) ? 1 : 0); }
constexpr std::string_view name_of(DType type) { return row_of(type).name; }
constexpr std::string_view short_name_of(DType type) { return row_of(type).short_name; }

/// The type as which elements are read: bool as the bytes 0 and 1.
constexpr DType numeric(DType type) { return type == DType::boolean ? DType::uint8 : type; }

/// The narrowest integer type of at least `bits` bits, for bits <= 64.
constexpr DType integer_type(int bits, bool with_sign) {
  for (const DType type : kIntegerTypes) {
    if (size_bits(type) >= bits && is_signed(type) == with_sign) return type;
  }
  return DType::uint64;
}

/// The type with a code of tuned_dtype. The error for an unknown one names its owner.
DType dtype_of_code(std::int32_t code, std::string_view owner);

/// Takes either name, in any letter case. The error for an unknown one lists those that exist.
DType parse_dtype(std::string_view text);

}  // namespace tuned::internal
