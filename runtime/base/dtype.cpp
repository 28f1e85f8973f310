#include "base/dtype.hpp"

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tuned::internal {
namespace {

struct Names {
  DType type;
  std::string_view full;
  std::string_view brief;
};

constexpr std::array<Names, 12> kNames{{
    {DType::int8, "int8", "i8"},
    {DType::uint8, "uint8", "u8"},
    {DType::int16, "int16", "i16"},
    {DType::uint16, "uint16", "u16"},
    {DType::int32, "int32", "i32"},
    {DType::uint32, "uint32", "u32"},
    {DType::int64, "int64", "i64"},
    {DType::uint64, "uint64", "u64"},
    {DType::float16, "float16", "f16"},
    {DType::bfloat16, "bfloat16", "bf16"},
    {DType::float32, "float32", "f32"},
    {DType::float64, "float64", "f64"},
}};

const Names& names_of(DType type) { return kNames.at(static_cast<std::size_t>(type) - 1); }

}  // namespace

std::string_view name_of(DType type) { return names_of(type).full; }

std::string_view short_name_of(DType type) { return names_of(type).brief; }

DType parse_dtype(std::string_view text) {
  std::string wanted = lower_case(trim(text));
  if (wanted.starts_with("fp")) wanted.erase(1, 1);
  std::string known;
  for (const Names& names : kNames) {
    if (wanted == names.full || wanted == names.brief) return names.type;
    append_item(known, names.full);
  }
  fail(ErrorCode::invalid_argument, "unknown type '{}'; the types are {}", text, known);
}

}  // namespace tuned::internal
