#pragma once

namespace tuned::internal {

/// A CUstream; null is the default stream. A CPU has no streams, and works at once.
using Stream = void*;

}  // namespace tuned::internal
