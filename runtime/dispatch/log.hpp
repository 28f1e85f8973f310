#pragma once

#include <string_view>

namespace tuned::internal {

/// Each writes one line to stderr, in one piece.
void log_line(std::string_view message);
void warn(std::string_view message);

}  // namespace tuned::internal
