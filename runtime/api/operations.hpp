#pragma once

#include <span>

#include "core/operation.hpp"

namespace tuned::internal {

/// The operations that a workload or a database may name.
std::span<const Operation* const> built_in_operations();

}  // namespace tuned::internal
