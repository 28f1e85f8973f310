#include "dispatch/log.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace tuned::internal {

void log_line(std::string_view message) { std::fputs(fmt::format("tuned: {}\n", message).c_str(), stderr); }

void warn(std::string_view message) { log_line(fmt::format("warning: {}", message)); }

}  // namespace tuned::internal
