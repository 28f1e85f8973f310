#include "cpu/host.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <charconv>
#include <optional>
#include <string>

#include "base/parallel.hpp"
#include "base/text.hpp"

namespace tuned::internal::cpu {
namespace {

/// The start of a file; empty if it cannot be read.
std::string read_start(const std::string& path) {
  const int file = open(path.c_str(), O_RDONLY | O_CLOEXEC);
  if (file < 0) return {};
  std::string text(4096, '\0');
  const ssize_t length = read(file, text.data(), text.size());
  close(file);
  text.resize(std::max<ssize_t>(length, 0));
  return text;
}

/// The value on the first line of the form "key: value" or "key value"; empty if there is none.
std::string_view field(std::string_view text, std::string_view key) {
  for (const std::string_view line : split(text, '\n')) {
    if (!line.starts_with(key)) continue;
    const std::string_view rest = trim(line.substr(key.size()));
    return rest.starts_with(':') ? trim(rest.substr(1)) : rest;
  }
  return {};
}

std::optional<int64_t> leading_number(std::string_view text) {
  int64_t value = 0;
  if (std::from_chars(text.data(), text.data() + text.size(), value).ec != std::errc{}) return std::nullopt;
  return value;
}

std::string model_name(std::string_view cpuinfo) {
  if (const std::string_view name = field(cpuinfo, "model name"); !name.empty()) return std::string(name);
  std::string name = "CPU";  // Arm processors give numbers only
  for (const std::string_view key : {"CPU implementer", "CPU part"}) {
    if (const std::string_view number = field(cpuinfo, key); !number.empty()) append_item(name, number, " ");
  }
  return name;
}

std::string_view instruction_set() {
#if defined(__x86_64__)
  __builtin_cpu_init();
  return __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") ? kAvx2 : "sse2";
#elif defined(__aarch64__)
  return "neon";
#else
  return "portable";
#endif
}

int64_t last_cache_bytes() {
  int64_t largest_kib = 0;
  for (const char level : {'0', '1', '2', '3'}) {
    const std::string size = read_start(std::string("/sys/devices/system/cpu/cpu0/cache/index") + level + "/size");
    largest_kib = std::max(largest_kib, leading_number(size).value_or(0));
  }
  return largest_kib > 0 ? largest_kib << 10 : int64_t{8} << 20;
}

/// The names by which a version of control groups tells a container about its memory.
struct ControlGroup {
  std::string folder;
  const char* limit;
  const char* usage;
  const char* reclaimable;
};

std::optional<int64_t> room_in(const ControlGroup& group) {
  const auto limit = leading_number(read_start(group.folder + group.limit));
  if (!limit) return std::nullopt;
  const int64_t usage = leading_number(read_start(group.folder + group.usage)).value_or(0);
  const std::string statistics = read_start(group.folder + "memory.stat");
  const int64_t reclaimable = leading_number(field(statistics, group.reclaimable)).value_or(0);
  return *limit - std::clamp<int64_t>(usage - reclaimable, 0, *limit);
}

}  // namespace

DeviceInfo describe_host() {
  DeviceInfo info;
  info.architecture = instruction_set();
  info.processors = available_cores();
  // The count is part of what a CPU is, and people must see why a process that is bound to one core finds no record.
  info.name = fmt::format("{}, {} thread{}", model_name(read_start("/proc/cpuinfo")), info.processors,
                          info.processors == 1 ? "" : "s");
  info.cache_bytes = last_cache_bytes();
  // Typical values: the true ones vary with the load, and estimates need only rank variants.
  info.clock_ghz = 2.5;
  info.memory_gb_per_s = std::min(10.0 * info.processors, 200.0);
  return info;
}

int64_t available_memory_bytes() {
  const auto available_kib = leading_number(field(read_start("/proc/meminfo"), "MemAvailable"));
  int64_t bytes = available_kib ? *available_kib << 10 : sysconf(_SC_AVPHYS_PAGES) * sysconf(_SC_PAGESIZE);
  const std::array<ControlGroup, 2> groups{{
      {"/sys/fs/cgroup/", "memory.max", "memory.current", "inactive_file"},
      {"/sys/fs/cgroup/memory/", "memory.limit_in_bytes", "memory.usage_in_bytes", "total_inactive_file"},
  }};
  for (const ControlGroup& group : groups) bytes = std::min(bytes, room_in(group).value_or(bytes));
  return bytes;
}

}  // namespace tuned::internal::cpu
