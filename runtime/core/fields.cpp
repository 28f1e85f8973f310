#include "core/fields.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tuned::internal {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;

std::string listed(Words words) {
  std::string list;
  for (const std::string_view word : words) append_item(list, word);
  return list;
}

}  // namespace

void refuse_other_keys(const Fields& fields, std::string_view operation, Words keys) {
  for (const auto& [key, value] : fields) {
    if (std::ranges::count(keys, key) == 0)
      fail(kInvalid, "{} has no key '{}'; it has {}", operation, key, listed(keys));
  }
}

std::optional<std::string> find_text(const Fields& fields, std::string_view key) {
  const auto found = fields.find(key);
  return found == fields.end() ? std::nullopt : std::optional(lower_case(trim(found->second)));
}

void refuse_both(const Fields& fields, std::string_view key, std::string_view other) {
  if (fields.contains(key) && fields.contains(other)) fail(kInvalid, "give '{}' or '{}', not both", key, other);
}

std::optional<std::size_t> find_word(const Fields& fields, std::string_view key, Words words) {
  const auto text = find_text(fields, key);
  if (!text) return std::nullopt;
  const auto word = std::ranges::find(words, *text);
  if (word == words.end()) fail(kInvalid, "'{}' cannot be '{}'; it takes {}", key, *text, listed(words));
  return word - words.begin();
}

uint64_t parse_number(std::string_view key, std::string_view text, uint64_t least, uint64_t most) {
  const auto value = to_number<uint64_t>(text);
  if (!value || *value < least || *value > most) {
    fail(kInvalid, "'{}' needs a whole number from {} to {}, not '{}'", key, least, most, text);
  }
  return *value;
}

int64_t parse_extent(std::string_view key, std::string_view text, uint64_t least) {
  return static_cast<int64_t>(parse_number(key, trim(text), least, std::numeric_limits<int64_t>::max()));
}

DType parse_type(std::string_view key, std::string_view text) {
  try {
    return parse_dtype(text);
  } catch (const Error& error) {
    fail(error.code(), "'{}': {}", key, error.what());
  }
}

}  // namespace tuned::internal
