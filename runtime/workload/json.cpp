#include "workload/json.hpp"

#include <algorithm>
#include <nlohmann/json.hpp>
#include <utility>

#include "base/error.hpp"
#include "base/text.hpp"

namespace tuned::internal {
namespace {

using Visitor = std::function<void(std::span<const JsonMember>)>;

constexpr std::string_view kSpace = " \t\r\n";

/// The length of the string that `text` begins with, or of all of it if the string never ends.
std::size_t string_length(std::string_view text) {
  std::size_t at = 1;
  while (at < text.size() && text[at] != '"') at += text[at] == '\\' ? 2 : 1;
  return std::min(at + 1, text.size());
}

std::size_t line_length(std::string_view text) { return std::min(text.find_first_of("\r\n"), text.size()); }

/// The length of the comment, or of the fence of a Markdown block, that `text` begins with, or 0.
std::size_t comment_length(std::string_view text) {
  if (text.starts_with('#') || text.starts_with("//") || text.starts_with("```")) return line_length(text);
  if (!text.starts_with("/*")) return 0;
  const std::size_t end = text.find("*/", 2);
  if (end == std::string_view::npos) fail(ErrorCode::invalid_argument, "a comment that begins with /* never ends");
  return end + 2;
}

/// Turns comments and trailing commas into spaces, so that everything else keeps its place.
void blank_extras(std::string& text) {
  char* comma = nullptr;
  for (std::size_t at = 0; at < text.size();) {
    const std::string_view rest = std::string_view(text).substr(at);
    if (const std::size_t length = comment_length(rest)) {
      for (char& letter : std::span(text).subspan(at, length)) letter = letter == '\n' ? '\n' : ' ';
      at += length;
      continue;
    }
    const char first = rest.front();
    if (comma != nullptr && (first == ']' || first == '}')) *comma = ' ';
    if (kSpace.find(first) == std::string_view::npos) comma = first == ',' ? &text[at] : nullptr;
    at += first == '"' ? string_length(rest) : 1;
  }
}

/// Feeds the parser from a text that it shortens, which tells us how far the parser has read.
struct Cursor {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  std::string_view* rest;

  reference operator*() const { return rest->front(); }
  Cursor& operator++() {
    rest->remove_prefix(1);
    return *this;
  }
  /// Only ever compared with the end.
  bool operator==(const Cursor& /*end*/) const { return rest->empty(); }
};

/// Gathers the parser's events into entries. It throws rather than return false.
class EntryReader final : public nlohmann::json_sax<Json> {
 public:
  EntryReader(std::string_view text, const Visitor& visit) : text_(text), rest_(text), visit_(&visit) {}

  void read() {
    try {
      while (skip_separators())
        Json::sax_parse(Cursor{&rest_}, Cursor{&rest_}, this, Json::input_format_t::json, false);
    } catch (const Error& error) {
      const std::string_view before = text_.substr(0, entry_ended_ ? entry_start_ : read_bytes());
      const auto line = 1 + std::ranges::count(before.substr(0, before.find_last_not_of(kSpace)), '\n');
      if (!in_entry_) fail(error.code(), "line {}: {}", line, error.what());
      fail(error.code(), "line {}, entry {}: {}", line, entries_, error.what());
    }
  }

  bool null() override { return in_entry_ && !in_list_ ? true : value("null"); }
  bool boolean(bool flag) override { return value(flag ? "true" : "false"); }
  bool number_integer(std::int64_t number) override { return value(std::to_string(number)); }
  bool number_unsigned(std::uint64_t number) override { return value(std::to_string(number)); }
  bool number_float(double /*rounded*/, const std::string& text) override {
    // The parser has put in the locale's decimal point.
    std::string written = text;
    std::ranges::replace(written, ',', '.');
    return value(written);
  }
  bool string(std::string& text) override { return value(text); }
  bool binary(Json::binary_t& /*bytes*/) override { return value("binary"); }

  bool start_object(std::size_t /*size*/) override {
    if (in_entry_) refuse_nesting();
    in_entry_ = true;
    entry_start_ = read_bytes();
    ++entries_;
    members_.clear();
    return true;
  }

  bool key(std::string& text) override {
    if (text.size() > kMostJsonTextBytes) refuse("a key is longer than {} bytes", kMostJsonTextBytes);
    if (members_.size() == kMostJsonMembers) refuse("it has more than {} keys", kMostJsonMembers);
    members_.push_back({text, {}, false});
    return true;
  }

  bool end_object() override {
    entry_ended_ = true;
    (*visit_)(members_);
    in_entry_ = entry_ended_ = false;
    return true;
  }

  bool start_array(std::size_t /*size*/) override {
    if (in_list_) refuse_nesting();
    if (in_entry_) {
      in_list_ = members_.back().is_list = true;
    } else if (std::exchange(in_array_, true)) {
      refuse("expected an entry in braces, not another array");
    }
    return true;
  }

  bool end_array() override {
    (in_list_ ? in_list_ : in_array_) = false;
    return true;
  }

  bool parse_error(std::size_t /*at*/, const std::string& /*token*/, const Json::exception& error) override {
    // Its own position counts from the start of this value, and what it quotes may be long, or no text.
    std::string_view cause = error.what();
    cause = cause.substr(0, std::min(cause.find("; last read"), kMostJsonTextBytes));
    cause.remove_prefix(cause.find(']') + 1);
    if (const std::size_t dash = cause.find(" - "); dash != std::string_view::npos) cause.remove_prefix(dash + 3);
    refuse("this is not JSON: {}, at {}", trim(cause), json_text(surroundings()));
  }

 private:
  template <class... Values>
  [[noreturn]] static void refuse(fmt::format_string<Values...> message, Values&&... values) {
    fail(ErrorCode::invalid_argument, message, std::forward<Values>(values)...);
  }

  [[noreturn]] void refuse_nesting() const {
    refuse("'{}' nests too deeply: a value is a number, a text, or a list of them", members_.back().key);
  }

  [[nodiscard]] std::size_t read_bytes() const { return text_.size() - rest_.size(); }

  /// A little of the line on either side of the last character that was read.
  [[nodiscard]] std::string_view surroundings() const {
    constexpr std::size_t kReach = 20;
    const std::string_view before = text_.substr(0, read_bytes());
    const std::size_t last = before.find_last_not_of(kSpace);
    const std::size_t line_start = before.find_last_of("\r\n", last) + 1;
    const auto letter_start = [&](std::size_t at) {
      while (at < text_.size() && (text_[at] & 0xC0) == 0x80) ++at;
      return at;
    };
    const std::size_t first = letter_start(std::max(line_start, last - std::min(last, kReach)));
    const std::string_view near = text_.substr(first, letter_start(first + 2 * kReach) - first);
    return trim(near.substr(0, line_length(near)));
  }

  /// Whether a value follows.
  bool skip_separators() {
    rest_.remove_prefix(std::min(rest_.find_first_not_of(" \t\r\n,"), rest_.size()));
    return !rest_.empty();
  }

  bool value(const std::string& text) {
    if (!in_entry_) refuse("expected an entry in braces, not {}", json_text(text.substr(0, kMostJsonTextBytes)));
    JsonMember& member = members_.back();
    if (text.size() > kMostJsonTextBytes) refuse("'{}' is longer than {} bytes", member.key, kMostJsonTextBytes);
    if (member.values.size() == kMostJsonMembers) refuse("'{}' has more than {} items", member.key, kMostJsonMembers);
    member.values.push_back(text);
    return true;
  }

  std::string_view text_;
  std::string_view rest_;
  const Visitor* visit_;
  std::vector<JsonMember> members_;
  std::size_t entries_ = 0;
  std::size_t entry_start_ = 0;
  bool in_array_ = false;
  bool in_entry_ = false;
  bool in_list_ = false;
  bool entry_ended_ = false;
};

}  // namespace

std::string json_text(const Json& value) {
  // The library puts spaces after colons only when it also breaks lines. No line ends within a string.
  const std::string lines = value.dump(0, ' ', false, Json::error_handler_t::replace);
  std::string text;
  for (const std::string_view line : split(lines, '\n')) text.append(line).append(line.ends_with(',') ? " " : "");
  return text;
}

std::string json_lines(const Json& items) {
  std::string lines;
  for (const Json& item : items) append_item(lines, json_text(item), ",\n  ");
  return items.empty() ? "[]" : "[\n  " + lines + "\n]";
}

void read_json_entries(std::string text, const Visitor& visit) {
  blank_extras(text);
  if (trim(text).empty()) fail(ErrorCode::invalid_argument, "it is empty; an empty list is written []");
  EntryReader(text, visit).read();
}

}  // namespace tuned::internal
