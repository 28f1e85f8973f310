#include "targets.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <charconv>

#include "core/text.hpp"
#include "cpu/cpu.hpp"
#include "cuda/cuda.hpp"
#include "dispatch/keys.hpp"
#include "options.hpp"

namespace tuned::internal::tuner {
namespace {

int parse_ordinal(std::string_view text) {
  int ordinal = -1;
  const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), ordinal);
  if (end != text.data() + text.size() || ordinal < 0) {
    throw UsageError(fmt::format("--device takes a GPU's number, all or cpu, not '{}'", text));
  }
  return ordinal;
}

void add_targets(const std::string& name, std::vector<Target>& targets) {
  if (name == "cpu") {
    targets.push_back({std::nullopt, cpu::device().info()});
  } else if (name == "all") {
    for (int ordinal = 0; ordinal < cuda::gpu_count(); ++ordinal)
      targets.push_back({ordinal, cuda::describe_gpu(ordinal)});
  } else {
    const int ordinal = parse_ordinal(name);
    targets.push_back({ordinal, cuda::describe_gpu(ordinal)});
  }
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

}  // namespace tuned::internal::tuner
