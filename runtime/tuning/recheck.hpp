#pragma once

#include <optional>
#include <string>

#include "core/device.hpp"
#include "core/variant.hpp"
#include "settings/settings.hpp"

namespace tuned::internal {

struct Recheck {
  std::optional<double> time_us{};
  std::string fault{};  ///< why there is no time
};

/// Checks and times one variant as a search does its finalists, and stores nothing. The code that it runs is that of
/// the settings' databases, where they have it.
Recheck recheck(const Settings& settings, Device& device, const Problem& problem, const Variant& variant);

}  // namespace tuned::internal
