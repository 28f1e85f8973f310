#pragma once

#include <optional>

#include "dispatch/cold_call.hpp"

namespace tuned::internal {

/// What a call wants, beyond what it holds itself.
struct RouteQuery {
  const Call& call;
  std::optional<int64_t> workspace_limit_bytes{};  ///< nothing stands for the runtime's own
  bool borrowing_failed = false;                   ///< which is why there is a limit
  bool vendor_refused = false;                     ///< its library has been offered this very call
  bool only_explains = false;                      ///< then nothing is tuned, stored or counted

  [[nodiscard]] RouteKey key(const Device& device) const {
    return {call.problem, device.id(),    limit_class(workspace_limit_bytes),
            call.variant, vendor_refused, call.stands_in};
  }
};

/// Finds the route of a call that the plan table does not know, and puts it there.
std::shared_ptr<const Route> resolve(Knowledge& knowledge, Device& device, const RouteQuery& query);

}  // namespace tuned::internal
