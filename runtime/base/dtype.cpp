#include "base/dtype.hpp"

#include <string>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tuned::internal {

DType dtype_of_code(std::int32_t code, std::string_view owner) {
  if (code < 1 || code > std::ssize(kTypes))
    fail(ErrorCode::invalid_argument, "{} has the unknown dtype {}", owner, code);
  return static_cast<DType>(code);
}

DType parse_dtype(std::string_view text) {
  std::string wanted = lower_case(trim(text));
  if (wanted.starts_with("fp")) wanted.erase(1, 1);
  std::string known;
  for (const TypeRow& row : kTypes) {
    if (wanted == row.name || wanted == row.short_name) return row.type;
    append_item(known, row.name);
  }
  fail(ErrorCode::invalid_argument, "unknown type '{}'; the types are {}", text, known);
}

}  // namespace tuned::internal
