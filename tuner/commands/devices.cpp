#include <fmt/core.h>

#include <tuned/error.hpp>

#include "commands/commands.hpp"
#include "select/devices.hpp"
#include "show/output.hpp"
#include "workload/json.hpp"

namespace tuned::internal::tuner {
namespace {

/// Having no GPU is an answer here, not a failure.
std::vector<Target> every_target() {
  try {
    return find_targets({{"all", "cpu"}});
  } catch (const Error& error) {
    if (error.code() != ErrorCode::no_device) throw;
    report(error.what());
    return find_targets({{"cpu"}});
  }
}

Json to_json(const Target& target) {
  const DeviceInfo& info = target.info;
  return {{"device", target.flag()},           {"name", info.name},
          {"architecture", info.architecture}, {"processors", info.processors},
          {"shared_bytes", info.shared_bytes}, {"cache_bytes", info.cache_bytes}};
}

std::string kibibytes(int64_t bytes) { return bytes == 0 ? "" : fmt::format("{} KiB", bytes >> 10); }

}  // namespace

void devices(const Options& options) {
  Table table({{"device"}, {"name"}, {"architecture"}, {"processors", true}, {"shared memory", true}, {"cache", true}});
  Json items;
  for (const Target& target : options.devices.empty() ? every_target() : find_targets(options.devices)) {
    const DeviceInfo& info = target.info;
    table.add({target.flag(), info.name, info.architecture, std::to_string(info.processors),
               kibibytes(info.shared_bytes), kibibytes(info.cache_bytes)});
    items.push_back(to_json(target));
  }
  options.json ? print(json_lines(items)) : table.print();
}

}  // namespace tuned::internal::tuner
