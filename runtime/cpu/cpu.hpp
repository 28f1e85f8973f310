#pragma once

#include "core/device.hpp"

namespace tuned::internal::cpu {

/// The host as a back end. It lives as long as the process, and its id is 0.
Device& device();

}  // namespace tuned::internal::cpu
