#pragma once

#include <functional>
#include <nlohmann/json_fwd.hpp>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tuned::internal {

/// Every whole number of this many digits is exact in a double.
inline constexpr std::size_t kDigitsInDouble = 15;

/// Objects keep their keys in the order in which they were added.
using Json = nlohmann::ordered_json;

/// On one line. Bytes that are not UTF-8 become the replacement character.
std::string json_text(const Json& value);

/// An array with an item on each line.
std::string json_lines(const Json& items);

/// A key of an object that was read, with its value as it was written: no number has passed through a double.
struct JsonMember {
  std::string key;
  std::vector<std::string> values;  ///< one, none for null, or the items of a list
  bool is_list = false;
};

inline constexpr std::size_t kMostJsonMembers = 64;  ///< in an object, and items in a member's list
inline constexpr std::size_t kMostJsonTextBytes = 256;

/// Calls `visit` for each of a series of objects, which may stand in arrays. Their values are plain, or lists of plain
/// values; nothing nests deeper. Comments (//, /* */ and #) and trailing commas are passed over. Adds the line and the
/// entry to every Error, those of `visit` too.
void read_json_entries(std::string text, const std::function<void(std::span<const JsonMember>)>& visit);

}  // namespace tuned::internal
