#pragma once

#include "core/device.hpp"

namespace tuned::internal::cpu {

/// The host as a back end with so many threads. It lives as long as the process. All share their memory, and the id 0.
Device& device(int threads);
/// With all available cores.
Device& device();

}  // namespace tuned::internal::cpu
