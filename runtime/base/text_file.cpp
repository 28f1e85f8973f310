#include "base/text_file.hpp"

#include <array>
#include <cerrno>
#include <cstdint>
#include <cstdio>
#include <memory>
#include <system_error>

#include "base/error.hpp"

namespace tuned::internal {
namespace {

constexpr std::uint32_t kByteOrderMark = 0xfeff;

struct WideEncoding {
  std::size_t unit_bytes;
  bool big_endian;

  /// Removes the first code unit.
  std::uint32_t take_unit(std::string_view& bytes) const {
    if (bytes.size() < unit_bytes)
      fail(ErrorCode::invalid_argument, "it ends within a UTF-{} character", 8 * unit_bytes);
    std::uint32_t unit = 0;
    for (std::size_t index = 0; index < unit_bytes; ++index) {
      unit = (unit << 8) | static_cast<unsigned char>(bytes[big_endian ? index : unit_bytes - 1 - index]);
    }
    bytes.remove_prefix(unit_bytes);
    return unit;
  }

  std::uint32_t take_character(std::string_view& bytes) const {
    const std::uint32_t unit = take_unit(bytes);
    if (unit < 0xd800 || (unit >= 0xe000 && unit <= 0x10ffff)) return unit;
    const std::uint32_t low = unit_bytes == 2 && unit < 0xdc00 ? take_unit(bytes) : 0;
    if (low < 0xdc00 || low >= 0xe000) fail(ErrorCode::invalid_argument, "it is not valid UTF-{}", 8 * unit_bytes);
    return 0x10000 + ((unit - 0xd800) << 10) + (low - 0xdc00);
  }

  [[nodiscard]] bool begins(std::string_view bytes) const {
    if (bytes.size() < unit_bytes) return false;
    const std::uint32_t first = take_unit(bytes);
    return first == kByteOrderMark || first < 0x80;
  }
};

// The widest first, since the start of UTF-32 also passes for UTF-16.
constexpr std::array<WideEncoding, 4> kWideEncodings{{{4, false}, {4, true}, {2, false}, {2, true}}};

void append_utf8(std::string& text, std::uint32_t character) {
  constexpr std::array<std::uint32_t, 4> kEnds{0x80, 0x800, 0x10000, 0x110000};
  constexpr std::array<std::uint32_t, 4> kLeads{0, 0xc0, 0xe0, 0xf0};
  std::size_t more = 0;
  while (character >= kEnds.at(more)) ++more;
  text += static_cast<char>(kLeads.at(more) | (character >> (6 * more)));
  while (more-- > 0) text += static_cast<char>(0x80 | ((character >> (6 * more)) & 0x3f));
}

void refuse_zero(bool found) {
  if (found) fail(ErrorCode::invalid_argument, "it is not text: it holds a zero byte");
}

std::string decode(std::string_view bytes) {
  for (const WideEncoding& encoding : kWideEncodings) {
    if (!encoding.begins(bytes)) continue;
    std::string text;
    while (!bytes.empty()) {
      append_utf8(text, encoding.take_character(bytes));
      refuse_zero(text.back() == '\0');
    }
    return text;
  }
  refuse_zero(bytes.find('\0') != std::string_view::npos);
  return std::string(bytes);
}

}  // namespace

std::string read_bytes(const std::string& path, std::size_t most_bytes) {
  const auto close = [](std::FILE* open) { static_cast<void>(std::fclose(open)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string text;
  std::string chunk(std::size_t{1} << 16, '\0');
  while (file && std::ferror(file.get()) == 0) {
    if (std::feof(file.get()) != 0 || text.size() > most_bytes) return text;
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  throw Error(ErrorCode::invalid_argument, std::generic_category().message(errno));
}

std::string to_utf8(std::string_view bytes) {
  constexpr std::string_view kMarkInUtf8 = "\xef\xbb\xbf";
  std::string text = decode(bytes);
  if (text.starts_with(kMarkInUtf8)) text.erase(0, kMarkInUtf8.size());
  return text;
}

}  // namespace tuned::internal
