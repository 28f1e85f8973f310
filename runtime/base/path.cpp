#include "base/path.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <glob.h>
#include <array>
#include <climits>

namespace tuned::internal {

std::string with_home_folder(const std::string& path) {
  if (!path.starts_with('~')) return path;
  const std::string first = path.substr(0, path.find('/'));
  glob_t found{};
  const bool is_home =
      glob(first.c_str(), GLOB_TILDE | GLOB_NOCHECK, nullptr, &found) == 0 && *found.gl_pathv[0] == '/';
  std::string whole = is_home ? found.gl_pathv[0] + path.substr(first.size()) : path;
  globfree(&found);
  return whole;
}

std::string anchored(const std::string& path) {
  if (path == ":memory:" || path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  return getcwd(folder.data(), folder.size()) != nullptr ? fmt::format("{}/{}", folder.data(), path) : path;
}

}  // namespace tuned::internal
