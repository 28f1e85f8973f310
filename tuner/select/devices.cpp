#include "select/devices.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "options.hpp"
#include "settings/settings.hpp"
#include "store/records.hpp"

namespace tuned::internal::tuner {
namespace {

int parse_ordinal(std::string_view text) {
  const int ordinal = to_number<int>(text).value_or(-1);
  if (ordinal < 0) {
    throw UsageError(fmt::format("--device takes a GPU's number, all or cpu, not '{}'", text));
  }
  return ordinal;
}

void add_targets(const std::string& name, std::vector<Target>& targets) {
  if (name == "cpu") {
    targets.push_back({std::nullopt, cpu::device(resolve_threads()).info()});
  } else if (name == "all") {
    for (int ordinal = 0; ordinal < cuda::gpu_count(); ++ordinal)
      targets.push_back({ordinal, cuda::describe_gpu(ordinal)});
  } else {
    const int ordinal = parse_ordinal(name);
    targets.push_back({ordinal, cuda::describe_gpu(ordinal)});
  }
}

bool matches(const std::string& name, const cache::DeviceKey& device) {
  return lower_case(device.name).find(name) != std::string::npos || device.architecture == name ||
         device.architecture == name + "a";
}

}  // namespace

std::vector<Target> find_targets(std::span<const std::string> flags) {
  std::vector<std::string> names;
  for (const std::string& flag : flags) {
    // All are read first, so that wrong usage is reported even where a GPU is missing.
    const std::string& name = names.emplace_back(lower_case(trim(flag)));
    if (name != "cpu" && name != "all") parse_ordinal(name);
  }
  std::vector<Target> targets;
  for (const std::string& name : names) add_targets(name, targets);
  return targets;
}

std::vector<Target> one_of_each_model(const std::vector<Target>& targets) {
  std::vector<Target> firsts;
  for (const Target& target : targets) {
    const auto is_alike = [&](const Target& first) { return device_key(first.info) == device_key(target.info); };
    if (std::ranges::none_of(firsts, is_alike)) firsts.push_back(target);
  }
  return firsts;
}

OpenTarget::OpenTarget(const Target& target) {
  if (target.gpu) gpu_.emplace(*target.gpu);
}

Device& OpenTarget::device() const { return gpu_ ? gpu_->device() : cpu::device(resolve_threads()); }

DeviceChoice::DeviceChoice(std::span<const std::string> flags) {
  std::vector<std::string> local;
  for (const std::string& flag : flags) {
    const std::string name = lower_case(trim(flag));
    const bool is_local = name == "cpu" || name == "all" || name.find_first_not_of("-0123456789") == std::string::npos;
    (is_local ? local : names_).push_back(name);
  }
  targets_ = find_targets(local);
}

bool DeviceChoice::includes(const cache::DeviceKey& device) const {
  return (targets_.empty() && names_.empty()) ||
         std::ranges::any_of(targets_, [&](const Target& target) { return device_key(target.info) == device; }) ||
         std::ranges::any_of(names_, [&](const std::string& name) { return matches(name, device); });
}

void DeviceChoice::check_names(const cache::Contents& contents) const {
  for (const std::string& name : names_) {
    const auto is_named = [&](const auto& row) { return matches(name, row.device); };
    const auto is_for_it = [&](const cache::Fallback& row) { return matches(name, {"", row.architecture}); };
    if (std::ranges::none_of(contents.records, is_named) && std::ranges::none_of(contents.misses, is_named) &&
        std::ranges::none_of(contents.fallbacks, is_for_it)) {
      throw std::runtime_error(fmt::format("no stored device matches '{}'; see tuner list", name));
    }
  }
}

}  // namespace tuned::internal::tuner
