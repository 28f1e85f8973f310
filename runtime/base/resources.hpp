// What the system allows this process.
#pragma once

#include <cstdint>
#include <string>

namespace tuned::internal {

/// The cores that it may run on, and that the quota of its container or service pays for.
int available_cores();

/// What can be touched without swapping or passing the limit of a container. Allocations succeed well beyond it.
std::int64_t available_memory_bytes();

/// The lowest CPU quota of a process's control groups and their ancestors, in cores, rounded up; INT_MAX if there is
/// none. `membership` is the text of /proc/self/cgroup, and `root` the folder where the groups are mounted.
int quota_cores(const std::string& membership, const std::string& root);

}  // namespace tuned::internal
