#pragma once

#include <tuned/tuned.h>

#include <cstdint>
#include <optional>
#include <string>

namespace tuned::internal {

/// What serves a call, and why.
struct Choice {
  std::string variant;
  tuned_origin origin = TUNED_ORIGIN_GUESS;
  std::string reason;
  std::optional<double> time_us;  ///< as measured for this very problem
  int64_t workspace_bytes = 0;    ///< what a caller must pass, at any alignment
};

}  // namespace tuned::internal
