#include "core/variant.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/random.hpp"
#include "base/text.hpp"
#include "core/operation.hpp"

namespace tuned::internal {
namespace {

const Strategy& find_strategy(const Operation& operation, std::string_view name) {
  std::string known;
  for (const Strategy* strategy : operation.strategies()) {
    if (strategy->name() == name) return *strategy;
    append_item(known, strategy->name());
  }
  fail(ErrorCode::invalid_argument, "{} has no strategy '{}'; it has {}", operation.name(), name, known);
}

const Axis& find_axis(const Strategy& strategy, std::string_view name) {
  std::string known;
  for (const Axis& axis : strategy.axes()) {
    if (axis.name == name) return axis;
    append_item(known, axis.name);
  }
  fail(ErrorCode::invalid_argument, "{} has no parameter '{}'; it has {}", strategy.name(), name, known);
}

int find_value(const Axis& axis, std::string_view text) {
  std::string known;
  for (const int value : axis.values) {
    if (std::to_string(value) == text) return value;
    append_item(known, std::to_string(value));
  }
  fail(ErrorCode::invalid_argument, "{} cannot be '{}'; it takes {}", axis.name, text, known);
}

Config::Setting parse_setting(const Strategy& strategy, std::string_view text) {
  const auto sides = split(text, '=');
  if (sides.size() != 2) fail(ErrorCode::invalid_argument, "expected name=value in a variant, not '{}'", text);
  const Axis& axis = find_axis(strategy, trim(sides[0]));
  return {axis.name, find_value(axis, trim(sides[1]))};
}

Variant read_variant(const Operation& operation, std::string_view text, bool is_stored) {
  text = trim(text);
  const std::size_t brace = text.find('{');
  Variant variant{&find_strategy(operation, trim(text.substr(0, brace))), {}};
  if (brace == std::string_view::npos) return variant;
  if (!text.ends_with('}')) fail(ErrorCode::invalid_argument, "the variant '{}' lacks its closing brace", text);

  std::vector<Config::Setting> given;
  for (const std::string_view setting : split(trim(text.substr(brace + 1, text.size() - brace - 2)), ',')) {
    const std::string_view name = trim(setting.substr(0, setting.find('=')));
    if (is_stored && std::ranges::count(variant.strategy->axes(), name, &Axis::name) == 0) continue;
    given.push_back(parse_setting(*variant.strategy, setting));
  }
  for (const Axis& axis : variant.strategy->axes()) {
    if (std::ranges::count(given, axis.name, &Config::Setting::name) > 1) {
      fail(ErrorCode::invalid_argument, "the variant '{}' sets {} twice", text, axis.name);
    }
    const auto setting = std::ranges::find(given, axis.name, &Config::Setting::name);
    if (setting != given.end() || is_stored)
      variant.config.set(axis.name, setting != given.end() ? setting->value : axis.usual);
  }
  return variant;
}

/// Adds the accepted variants that match the pattern, and agree with `variant` on the axes before `index`.
void enumerate(Variant& variant, std::size_t index, const Variant& pattern, const Problem& problem,
               const DeviceInfo& device, std::vector<Estimate>& found) {
  const Strategy& strategy = *variant.strategy;
  if (index == strategy.axes().size()) {
    if (!strategy.rejects(problem, device, variant.config)) {
      found.push_back({variant, strategy.estimate_us(problem, device, variant.config)});
    }
    return;
  }
  const Axis& axis = strategy.axes()[index];
  for (const int value : axis.values) {
    if (value != pattern.config.value_or(axis.name, value)) continue;
    variant.config.set(axis.name, value);
    enumerate(variant, index + 1, pattern, problem, device, found);
  }
}

/// Draws around the default, changing ever more of the axes that the pattern leaves open.
std::optional<Variant> accepted_near_default(const Variant& pattern, const Problem& problem, const DeviceInfo& device) {
  constexpr std::size_t kMostDraws = 100'000;
  constexpr std::size_t kDrawsAtEachDistance = 256;
  const std::vector<Axis>& axes = pattern.strategy->axes();
  Variant centre = default_variant(pattern);
  if (!refusal(centre, problem, device)) return centre;
  if (is_complete(pattern)) return std::nullopt;
  Random random;
  for (std::size_t draw = 0; draw < kMostDraws; ++draw) {
    Variant drawn = centre;
    for (std::size_t change = 0; change <= draw / kDrawsAtEachDistance % (4 * axes.size()); ++change) {
      const Axis& axis = random.one_of(axes);
      drawn.config.set(axis.name, pattern.config.value_or(axis.name, random.one_of(axis.values)));
    }
    if (!refusal(drawn, problem, device)) return drawn;
  }
  return std::nullopt;
}

void add_variants(const Variant& pattern, const Problem& problem, const DeviceInfo& device,
                  std::vector<Estimate>& found) {
  if (pattern.strategy->declines(problem, device)) return;
  if (pattern.strategy->default_config() == nullptr) {
    Variant variant{pattern.strategy, {}};
    enumerate(variant, 0, pattern, problem, device, found);
  } else if (const auto variant = accepted_near_default(pattern, problem, device)) {
    found.push_back({*variant, pattern.strategy->estimate_us(problem, device, variant->config)});
  }
}

template <class Filter>
std::vector<Estimate> rank_strategies(const Problem& problem, const DeviceInfo& device, const Filter& is_wanted) {
  std::vector<Estimate> found;
  for (const Strategy* strategy : problem.operation->strategies()) {
    if (is_wanted(*strategy)) add_variants({strategy, {}}, problem, device, found);
  }
  std::ranges::stable_sort(found, {}, &Estimate::time_us);
  return found;
}

}  // namespace

std::string to_string(const Variant& variant) {
  std::string settings;
  for (const auto& [name, value] : variant.config.settings()) {
    append_item(settings, fmt::format("{}={}", name, value), ",");
  }
  const std::string name(variant.strategy->name());
  return settings.empty() ? name : name + "{" + settings + "}";
}

Variant parse_variant(const Operation& operation, std::string_view text) {
  return read_variant(operation, text, false);
}

Variant parse_stored_variant(const Operation& operation, std::string_view text) {
  return read_variant(operation, text, true);
}

bool is_complete(const Variant& variant) { return variant.config.settings().size() == variant.strategy->axes().size(); }

bool matches(const Variant& variant, const Variant& pattern) {
  return variant.strategy == pattern.strategy &&
         std::ranges::all_of(pattern.config.settings(), [&](const Config::Setting& wanted) {
           return variant.config[wanted.name] == wanted.value;
         });
}

Refusal refusal(const Variant& variant, const Problem& problem, const DeviceInfo& device) {
  if (const Refusal reason = variant.strategy->declines(problem, device)) return reason;
  return variant.strategy->rejects(problem, device, variant.config);
}

Variant default_variant(const Variant& pattern) {
  Variant variant{pattern.strategy, *pattern.strategy->default_config()};
  for (const auto& [name, value] : pattern.config.settings()) variant.config.set(name, value);
  return variant;
}

std::vector<Estimate> rank_variants(const Variant& pattern, const Problem& problem, const DeviceInfo& device) {
  std::vector<Estimate> found;
  add_variants(pattern, problem, device, found);
  std::ranges::stable_sort(found, {}, &Estimate::time_us);
  return found;
}

std::vector<Estimate> rank_variants(const Problem& problem, const DeviceInfo& device) {
  return rank_strategies(problem, device, [](const Strategy& /*strategy*/) { return true; });
}

std::vector<Estimate> rank_guesses(const Problem& problem, const DeviceInfo& device) {
  return rank_strategies(problem, device, [&](const Strategy& strategy) { return strategy.may_be_guessed(problem); });
}

}  // namespace tuned::internal
