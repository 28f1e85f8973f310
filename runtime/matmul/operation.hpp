#pragma once

#include "core/operation.hpp"

namespace tuned::internal::matmul {

/// Its extents are m, n, k and batch.
const Operation& operation();

}  // namespace tuned::internal::matmul
