#pragma once

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace tuned::internal {

/// Every whole number of this many digits is exact in a double.
inline constexpr std::size_t kDigitsInDouble = 15;

/// In quotes, with escapes. Bytes that are not UTF-8 become the replacement character.
std::string json_string(std::string_view text);

/// An object on one line, with its keys in the order in which they were added.
class JsonObject {
 public:
  /// Adds a value that is JSON already.
  JsonObject& add(std::string_view key, std::string_view json);
  JsonObject& add_text(std::string_view key, std::string_view text) { return add(key, json_string(text)); }

  [[nodiscard]] std::string json() const { return "{" + members_ + "}"; }

 private:
  std::string members_;
};

/// An array with an item on each line.
std::string json_array(std::span<const std::string> items);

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
