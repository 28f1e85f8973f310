#pragma once

#include <string>
#include <string_view>

namespace tuned::internal {

/// The bytes of a text file as UTF-8 without a byte-order mark. UTF-16 and UTF-32 are known by their mark, or else by
/// the zero bytes of a first character in ASCII. Throws invalid_argument for what is no text.
std::string to_utf8(std::string_view bytes);

}  // namespace tuned::internal
