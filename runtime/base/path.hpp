#pragma once

#include <string>

namespace tuned::internal {

/// With a leading "~" or "~user" replaced as a shell does.
std::string with_home_folder(const std::string& path);

/// A path that stays right when the program changes its folder. SQLite's ":memory:" stays as it is.
std::string anchored(const std::string& path);

}  // namespace tuned::internal
