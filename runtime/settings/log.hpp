#pragma once

#include <tuned/tuned.h>

#include <functional>
#include <string>

namespace tuned::internal {

/// Takes a runtime's messages. Without one, each goes to stderr as one line, in one piece.
using LogSink = std::function<void(tuned_log_level level, const std::string& message)>;

void log_line(const LogSink& sink, const std::string& message);
void warn(const LogSink& sink, const std::string& message);

}  // namespace tuned::internal
