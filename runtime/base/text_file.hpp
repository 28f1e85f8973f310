#pragma once

#include <string>
#include <string_view>

namespace tuned::internal {

/// A file's bytes. It stops soon after `most_bytes`, since the file may be a pipe without an end.
/// Throws invalid_argument with the system's reason.
std::string read_bytes(const std::string& path, std::size_t most_bytes);

/// The start of a file of /proc or /sys; empty if it cannot be read.
std::string read_system_file(const std::string& path);

/// The bytes of a text file in UTF-8, UTF-16 or UTF-32, as UTF-8 without a byte-order mark.
/// Throws invalid_argument for what is no text.
std::string to_utf8(std::string_view bytes);

}  // namespace tuned::internal
