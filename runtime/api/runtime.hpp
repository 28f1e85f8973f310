#pragma once

#include <tuned/tuned.h>

#include <memory>

#include "dispatch/dispatcher.hpp"

namespace tuned::internal {

/// The dispatcher of a runtime, or of the default one for null. A call holds it to its end, whatever is configured
/// meanwhile.
std::shared_ptr<Dispatcher> dispatcher_of(tuned_runtime* runtime);

}  // namespace tuned::internal
