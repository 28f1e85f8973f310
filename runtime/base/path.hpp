#pragma once

#include <string>

namespace tuned::internal {

/// A path that stays right when the program changes its folder. SQLite's ":memory:" stays as it is.
std::string anchored(const std::string& path);

}  // namespace tuned::internal
