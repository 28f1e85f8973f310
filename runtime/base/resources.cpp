#include "base/resources.hpp"

#include <sched.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <climits>

#include "base/numeric.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"

namespace tuned::internal {
namespace {

/// The names by which a version of control groups tells a container about its memory.
struct ControlGroup {
  std::string folder;
  const char* limit;
  const char* usage;
  const char* reclaimable;
};

std::optional<int64_t> room_in(const ControlGroup& group) {
  const auto limit = leading_number(read_system_file(group.folder + group.limit));
  if (!limit) return std::nullopt;
  const int64_t usage = leading_number(read_system_file(group.folder + group.usage)).value_or(0);
  const std::string statistics = read_system_file(group.folder + "memory.stat");
  const int64_t reclaimable = leading_number(value_on_line(statistics, group.reclaimable)).value_or(0);
  return *limit - std::clamp<int64_t>(usage - reclaimable, 0, *limit);
}

/// Version 2 has "quota period" in one file, and version 1 a file for each. Without a quota they say "max" or -1.
int64_t quota_cores_of(const std::string& folder) {
  const std::string both = read_system_file(folder + "/cpu.max");
  const auto quota_us = leading_number(both.empty() ? read_system_file(folder + "/cpu.cfs_quota_us") : both);
  if (quota_us.value_or(0) <= 0) return INT_MAX;
  const auto period_us =
      leading_number(both.empty() ? read_system_file(folder + "/cpu.cfs_period_us") : both.substr(both.find(' ') + 1));
  return period_us.value_or(0) > 0 ? ceil_div(*quota_us, *period_us) : INT_MAX;
}

}  // namespace

int quota_cores(const std::string& membership, const std::string& root) {
  int64_t cores = INT_MAX;
  for (const std::string_view line : split(membership, '\n')) {
    const auto parts = split(line, ':');  // a number, the controllers, the group
    if (parts.size() < 3) continue;
    const bool is_version_2 = parts[1].empty();
    if (!is_version_2 && std::ranges::count(split(parts[1], ','), "cpu") == 0) continue;
    std::string folder = is_version_2 ? root : root + "/cpu";
    for (const std::string_view name : split(parts[2], '/')) {
      cores = std::min(cores, quota_cores_of(folder.append("/").append(name)));
    }
  }
  return static_cast<int>(cores);
}

int available_cores() {
  static const int quota = quota_cores(read_system_file("/proc/self/cgroup"), "/sys/fs/cgroup");
  cpu_set_t cores;
  return sched_getaffinity(0, sizeof cores, &cores) == 0 ? std::clamp(CPU_COUNT(&cores), 1, quota) : 1;
}

int64_t available_memory_bytes() {
  const auto available_kib = leading_number(value_on_line(read_system_file("/proc/meminfo"), "MemAvailable"));
  int64_t bytes = available_kib ? *available_kib << 10 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::array<ControlGroup, 2> groups{{
      {"/sys/fs/cgroup/", "memory.max", "memory.current", "inactive_file"},
      {"/sys/fs/cgroup/memory/", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"},
  }};
  for (const ControlGroup& group : groups) bytes = std::min(bytes, room_in(group).value_or(bytes));
  return bytes;
}

}  // namespace tuned::internal
