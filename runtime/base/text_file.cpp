#include "base/text_file.hpp"

#include <iconv.h>

#include <cerrno>
#include <cstdio>
#include <memory>
#include <optional>
#include <system_error>

#include "base/error.hpp"
#include "base/path.hpp"

namespace tuned::internal {
namespace {

/// Nothing, with errno set, if it cannot be read.
std::optional<std::string> try_read(const std::string& path, std::size_t most_bytes) {
  const auto close = [](std::FILE* open) { static_cast<void>(std::fclose(open)); };
  const std::unique_ptr<std::FILE, decltype(close)> file(std::fopen(path.c_str(), "rbe"), close);
  std::string text;
  std::string chunk(4096, '\0');
  while (file && std::ferror(file.get()) == 0) {
    if (std::feof(file.get()) != 0 || text.size() > most_bytes) return text;
    text.append(chunk.data(), std::fread(chunk.data(), 1, chunk.size(), file.get()));
  }
  return std::nullopt;
}

/// A text begins with a byte-order mark or with a letter in ASCII, so its first bytes tell. Null for UTF-8.
const char* wide_encoding_of(std::string_view bytes) {
  const std::string_view zeros("\0\0", 2);
  if (bytes.size() >= 4 && bytes.substr(0, 2) == zeros) return "UTF-32BE";
  if (bytes.size() >= 4 && bytes.substr(2, 2) == zeros) return "UTF-32LE";
  if (bytes.size() >= 2 && (bytes[0] == 0 || bytes.starts_with("\xfe\xff"))) return "UTF-16BE";
  if (bytes.size() >= 2 && (bytes[1] == 0 || bytes.starts_with("\xff\xfe"))) return "UTF-16LE";
  return nullptr;
}

std::string convert(std::string_view bytes, const char* encoding) {
  std::string text(2 * bytes.size(), '\0');
  char* from = const_cast<char*>(bytes.data());
  char* to = text.data();
  std::size_t unread = bytes.size();
  std::size_t room = text.size();
  iconv_t converter = iconv_open("UTF-8", encoding);
  iconv(converter, &from, &unread, &to, &room);
  iconv_close(converter);
  if (unread != 0) fail(ErrorCode::invalid_argument, "it is not valid {}; save it as UTF-8", encoding);
  return text.erase(text.size() - room);
}

}  // namespace

std::string read_bytes(const std::string& path, std::size_t most_bytes) {
  if (auto bytes = try_read(with_home_folder(path), most_bytes)) return std::move(*bytes);
  throw Error(ErrorCode::invalid_argument, std::generic_category().message(errno));
}

std::string read_system_file(const std::string& path) { return try_read(path, 4000).value_or(""); }

std::string to_utf8(std::string_view bytes) {
  const char* encoding = wide_encoding_of(bytes);
  std::string text = encoding != nullptr ? convert(bytes, encoding) : std::string(bytes);
  if (text.find('\0') != std::string::npos) fail(ErrorCode::invalid_argument, "it is not text: it holds a zero byte");
  if (text.starts_with("\xef\xbb\xbf")) text.erase(0, 3);
  return text;
}

}  // namespace tuned::internal
