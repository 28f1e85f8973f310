#pragma once

#include <string>
#include <string_view>

namespace tuned::internal {

/// A file's bytes. It stops soon after `most_bytes`, since the file may be a pipe without an end.
/// Throws invalid_argument with the system's reason.
std::string read_bytes(const std::string& path, std::size_t most_bytes);

/// The bytes of a text file as UTF-8 without a byte-order mark. UTF-16 and UTF-32 are known by their mark, or else by
/// the zero bytes of a first character in ASCII. Throws invalid_argument for what is no text.
std::string to_utf8(std::string_view bytes);

}  // namespace tuned::internal
