// This program as its own Worker's child.
#pragma once

#include "select/devices.hpp"
#include "worker/worker.hpp"

namespace tuned::internal::tuner {

Words work_command(const Target& target, const Settings& settings);
/// False, at once, unless the command line is one from `work_command`.
bool work_if_asked(const Words& command);

}  // namespace tuned::internal::tuner
