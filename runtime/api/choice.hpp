#pragma once

#include <tuned/tuned.h>

#include <algorithm>
#include <cstring>

#include "api/placement.hpp"
#include "api/structs.hpp"
#include "dispatch/dispatcher.hpp"

namespace tuned::internal {

/// Fills the caller's struct, as far as it goes, with what explain(device) says of a call that is not empty.
template <class ApiCall, class Explain>
void report_choice(const ApiCall& call, tuned_choice* choice, const Explain& explain) {
  const std::size_t known_bytes = std::min(size_of_struct(choice, "the choice"), sizeof *choice);
  tuned_choice answer{choice->struct_size, TUNED_ORIGIN_GUESS, "", "", "the output is empty, so nothing runs", 0, 0};
  if (!call.empty()) {
    const DeviceScope scope(call.device(), call.stream());
    const Choice found = explain(scope.device());
    answer.origin = found.origin;
    answer.variant = keep_for_caller(Kept::variant, found.variant);
    answer.device = keep_for_caller(Kept::device, scope.device().info().name);
    answer.reason = keep_for_caller(Kept::reason, found.reason);
    answer.time_us = found.time_us.value_or(0);
    answer.workspace_bytes = static_cast<std::size_t>(found.workspace_bytes);
  }
  std::memcpy(choice, &answer, known_bytes);
}

}  // namespace tuned::internal
