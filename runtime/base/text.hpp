#pragma once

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
/// Adds an item to a list, after the separator unless it is the first.
void append_item(std::string& list, std::string_view item, std::string_view separator = ", ");

}  // namespace tuned::internal
