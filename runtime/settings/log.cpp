#include "settings/log.hpp"

#include <fmt/core.h>

#include <cstdio>

namespace tuned::internal {
namespace {

void emit(const LogSink& sink, tuned_log_level level, const std::string& message) {
  if (sink) {
    sink(level, message);
  } else {
    std::fputs(fmt::format("tuned: {}{}\n", level == TUNED_LOG_WARNING ? "warning: " : "", message).c_str(), stderr);
  }
}

}  // namespace

void log_line(const LogSink& sink, const std::string& message) { emit(sink, TUNED_LOG_CHOICE, message); }

void warn(const LogSink& sink, const std::string& message) { emit(sink, TUNED_LOG_WARNING, message); }

}  // namespace tuned::internal
