#include "base/path.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <array>
#include <climits>

namespace tuned::internal {

std::string anchored(const std::string& path) {
  if (path == ":memory:" || path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  return getcwd(folder.data(), folder.size()) != nullptr ? fmt::format("{}/{}", folder.data(), path) : path;
}

}  // namespace tuned::internal
