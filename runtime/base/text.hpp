#pragma once

#include <charconv>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tuned::internal {

/// Without the white space at either end.
std::string_view trim(std::string_view text);
/// Changes ASCII letters only, whatever the locale.
std::string lower_case(std::string_view text);
/// The pieces between separators, empty ones too; none for an empty text.
std::vector<std::string_view> split(std::string_view text, char separator);
std::string_view first_line(std::string_view text);
/// One word of a POSIX shell, whatever the text.
std::string for_shell(std::string_view text);
/// Nothing unless all of the text is a number that the type holds.
template <class Number>
std::optional<Number> to_number(std::string_view text) {
  Number value{};
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
  return fault == std::errc() && end == text.data() + text.size() ? std::optional(value) : std::nullopt;
}
/// The number that a text begins with.
std::optional<std::int64_t> leading_number(std::string_view text);

/// The value on the first line of the form "key: value" or "key value"; empty if there is none.
std::string_view value_on_line(std::string_view text, std::string_view key);

/// Adds an item to a list, after the separator unless it is the first.
void append_item(std::string& list, std::string_view item, std::string_view separator = ", ");

}  // namespace tuned::internal
