#include "support/sampler.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <array>
#include <limits>
#include <set>

#include "base/text.hpp"
#include "matmul/operation.hpp"

namespace tuned::testing {
namespace {

using internal::DeviceInfo;
using internal::Estimate;
using internal::Plan;
using internal::Problem;
using internal::Strategy;
using internal::Variant;
using enum DType;

constexpr int kAttempts = 24;
constexpr int kMostExtraDraws = 400;
constexpr int64_t kMostCallerWorkspaceBytes = int64_t{64} << 20;

/// What users bring most. Every other series has one of these, for as long as they last.
constexpr std::array<Arithmetic, 19> kCommon{{
    {int32},
    {uint64, uint64, uint64, 0xFFFFFFFF00000001},
    {int64},
    {float32},
    {int8, int8, int32},
    {float16},
    {uint32, uint32, uint32, 0x7FFFFFFF},
    {bfloat16, bfloat16, float32},
    {uint8, uint32, uint32},
    {int16},
    {float64},
    {int32, int32, int64},
    {int64, int64, uint64, 0xFFFFFFFFFFFFFFFF},
    {.a = int8, .b = uint64, .c = uint64, .a_bits = 3},
    {.a = float32, .precision = Precision::tf32},
    {.a = float32, .precision = Precision::emulated},
    {.a = float64, .precision = Precision::emulated},
    {bfloat16},
    {float16, float16, float32},
}};

constexpr std::array<Sizes, 5> kLarge{
    {{4096, 4096, 4096}, {4096, 4096, 4096}, {1024, 1024, 1024}, {16384, 16, 16384}, {16384, 1, 16384}}};

/// Between them, every strategy accepts one.
constexpr std::array<Sizes, 6> kSmall{
    {{130, 70, 200}, {150, 3, 300}, {3, 150, 300}, {20, 20, 3000}, {260, 140, 270}, {130, 70, 12}}};

std::string setting_name(std::string_view axis, int value) { return fmt::format("{}={}", axis, value); }

std::set<std::string> settings_of(const Strategy& strategy) {
  std::set<std::string> settings;
  for (const auto& [name, values, usual] : strategy.axes()) {
    for (const int value : values) settings.insert(setting_name(name, value));
  }
  return settings;
}

int count_among(const std::set<std::string>& settings, const Variant& variant) {
  return static_cast<int>(std::ranges::count_if(variant.config.settings(), [&](const auto& setting) {
    return settings.contains(setting_name(setting.name, setting.value));
  }));
}

void remove_from(std::set<std::string>& settings, const Variant& variant) {
  for (const auto& [name, value] : variant.config.settings()) settings.erase(setting_name(name, value));
}

class SeriesMaker {
 public:
  SeriesMaker(const DeviceInfo& device, const Effort& effort, uint64_t seed)
      : device_(device), effort_(effort), random_(seed) {}

  Random& random() { return random_; }

  Case draw(const Theme& theme, const Sizes& sizes) { return random_case(theme, sizes, random_.word() >> 24); }
  Case draw(const Theme& theme, const Scale& scale) { return draw(theme, random_sizes(scale, random_)); }

  /// The variant must have a plan for the first case.
  void add_series(const Theme& theme, const Case& first, const Variant& variant) {
    int spare_kernels = std::numeric_limits<int>::max();
    firsts_.push_back(admit(first, variant, spare_kernels).value());
    spare_kernels = effort_.spare_kernels;
    for (int index = 1; index < effort_.trials_in_series; ++index) {
      const Scale& scale = index + 1 == effort_.trials_in_series ? effort_.last_scale : effort_.scale;
      std::optional<Trial> trial;
      for (int attempt = 0; attempt < kAttempts && !trial; ++attempt) {
        trial = admit(draw(theme, scale), variant, spare_kernels);
      }
      // A variant that accepts few sizes gets those of the first case again.
      const Sizes same{first.c.rows, first.c.cols, first.a.cols, first.c.batch};
      if (!trial) trial = admit(draw(theme, same), variant, spare_kernels);
      if (trial) others_.push_back(*std::move(trial));
    }
  }

  [[nodiscard]] std::vector<Trial> trials() const {
    std::vector<Trial> all = firsts_;
    all.insert(all.end(), others_.begin(), others_.end());
    return all;
  }

 private:
  /// A trial of the case, unless the variant refuses it or it needs too many new kernels.
  std::optional<Trial> admit(const Case& call, const Variant& variant, int& spare_kernels) {
    const Problem problem = problem_of(call);
    std::optional<Plan> plan = plan_of(variant, problem, device_);
    if (!plan) return std::nullopt;
    Trial trial{call, to_string(variant)};
    if (plan->workspace_bytes > 0 && random_.one_in(2)) {
      tighten(*plan, variant, problem);
      if (plan->workspace_bytes <= kMostCallerWorkspaceBytes) trial.workspace_bytes = plan->workspace_bytes;
    }
    const auto fresh =
        std::ranges::count_if(plan->kernels, [&](const auto& each) { return !known_.contains(each.text); });
    if (fresh > spare_kernels) return std::nullopt;
    spare_kernels -= static_cast<int>(fresh);
    for (const auto& kernel : plan->kernels) known_.insert(kernel.text);
    return trial;
  }

  /// Gives a plan less workspace than it has, a few times over, so that it runs in panels.
  void tighten(Plan& plan, const Variant& variant, const Problem& problem) {
    for (int64_t round = random_.between(0, 4); round > 0; --round) {
      std::optional<Plan> smaller = plan_of(variant, problem, device_, plan.workspace_bytes * 2 / 3);
      if (!smaller || smaller->workspace_bytes == 0) return;
      plan = *std::move(smaller);
    }
  }

  const DeviceInfo& device_;
  const Effort& effort_;
  Random random_;
  std::set<std::string> known_;  ///< the sources of the kernels so far
  std::vector<Trial> firsts_;
  std::vector<Trial> others_;
};

class StrategySampler {
 public:
  StrategySampler(const Strategy& strategy, const DeviceInfo& device, const Effort& effort, uint64_t seed)
      : strategy_(strategy),
        device_(device),
        effort_(effort),
        maker_(device, effort, seed),
        unreached_(settings_of(strategy)) {}

  Sample sample() {
    int series = 0;
    std::size_t common = 0;
    bool accepted = true;
    for (int draw = 0; series < effort_.series && draw < effort_.series + kAttempts; ++draw) {
      // A strategy for floats accepts no random arithmetic, and so goes on through the common ones.
      const bool is_common = (series % 2 == 0 || !accepted) && common < kCommon.size();
      const Aim aim = series % 4 == 0 || series % 4 == 3 ? Aim::speed : Aim::variety;
      accepted = try_series(is_common ? kCommon[common++] : random_arithmetic(maker_.random()), aim);
      if (accepted) ++series;
    }
    if (series == 0) return {};
    for (int draw = 0; effort_.thorough && !unreached_.empty() && draw < kMostExtraDraws; ++draw) {
      try_series(maker_.random().pick(kCommon), Aim::unreached);
    }
    Sample sample{maker_.trials(), ""};
    for (const std::string& setting : unreached_) internal::append_item(sample.unreached, setting);
    return sample;
  }

 private:
  /// How the variant of a series is chosen.
  enum class Aim : std::uint8_t {
    speed,      ///< one that tuning might choose for a large problem
    variety,    ///< one with as many unreached settings as can be
    unreached,  ///< the same, but at least one
  };

  bool try_series(const Arithmetic& arithmetic, Aim aim) {
    const Theme theme = random_theme(arithmetic, maker_.random());
    for (int attempt = 0; attempt < kAttempts; ++attempt) {
      const Case first = maker_.draw(theme, aim == Aim::unreached ? effort_.last_scale : effort_.scale);
      if (!is_typical(first)) continue;
      const Case ranked_for = aim == Aim::speed ? random_case(theme, maker_.random().pick(kLarge), first.seed) : first;
      const std::vector<Estimate> ranked = internal::rank_variants({&strategy_, {}}, problem_of(ranked_for), device_);
      if (ranked.empty()) continue;
      const Variant& variant = aim == Aim::speed ? one_of_the_best(ranked) : most_novel(ranked);
      if (aim == Aim::unreached && count_among(unreached_, variant) == 0) return false;
      if (!plan_of(variant, problem_of(first), device_)) continue;
      remove_from(unreached_, variant);
      maker_.add_series(theme, first, variant);
      return true;
    }
    return false;
  }

  /// Whether other cases of the theme are likely to have its kernels.
  static bool is_typical(const Case& call) {
    return call.alpha != 0 && call.a.cols > 8 && call.c.rows * call.c.cols > 8;
  }

  const Variant& one_of_the_best(const std::vector<Estimate>& ranked) {
    return ranked[maker_.random().between(0, std::min<int64_t>(std::ssize(ranked) - 1, 3))].variant;
  }

  /// Chance decides between equals.
  const Variant& most_novel(const std::vector<Estimate>& ranked) {
    const Variant* best = &ranked.front().variant;
    uint64_t best_score = 0;
    for (const Estimate& each : ranked) {
      const uint64_t unreached = unreached_.empty() ? 0 : count_among(unreached_, each.variant);
      const uint64_t score = unreached << 32 | maker_.random().word() >> 32;
      if (score <= best_score) continue;
      best = &each.variant;
      best_score = score;
    }
    return *best;
  }

  const Strategy& strategy_;
  const DeviceInfo& device_;
  const Effort& effort_;
  SeriesMaker maker_;
  std::set<std::string> unreached_;
};

/// Of ranked variants, the best one with each setting.
std::vector<Variant> best_for_each_setting(const Strategy& strategy, const Problem& problem, const DeviceInfo& device) {
  std::set<std::string> unreached = settings_of(strategy);
  std::vector<Variant> variants;
  for (const auto& [variant, time_us] : internal::rank_variants({&strategy, {}}, problem, device)) {
    if (!variants.empty() && count_among(unreached, variant) == 0) continue;
    remove_from(unreached, variant);
    variants.push_back(variant);
  }
  return variants;
}

/// The code that a variant runs: its strategy, its kernel templates, and the switches that are on.
std::set<std::string> paths_of(const Variant& variant, const Problem& problem, const DeviceInfo& device) {
  const std::optional<Plan> plan = plan_of(variant, problem, device);
  if (!plan) return {};
  std::set<std::string> paths{std::string(variant.strategy->name())};
  for (const auto& kernel : plan->kernels) paths.insert(kernel.entry);
  for (const auto& [name, values, usual] : variant.strategy->axes()) {
    if (values == std::vector{0, 1} && variant.config[name] == 1) paths.insert(setting_name(name, 1));
  }
  return paths;
}

}  // namespace

Sample sample_strategy(const Strategy& strategy, const DeviceInfo& device, const Effort& effort, uint64_t seed) {
  constexpr int kMostTries = 16;  // a short series may draw only types that the strategy declines
  for (const char letter : strategy.name()) seed = seed * 131 + letter;
  Sample sample;
  for (int tries = 0; tries < kMostTries && sample.trials.empty(); ++tries)
    sample = StrategySampler(strategy, device, effort, seed + tries).sample();
  return sample;
}

std::vector<Trial> sample_templates(const DeviceInfo& device, const Effort& effort, uint64_t seed) {
  SeriesMaker maker(device, effort, seed);
  for (const Strategy* strategy : internal::matmul::operation().strategies()) {
    std::set<std::string> paths;
    for (const Arithmetic& arithmetic : kCommon) {
      for (const Sizes& sizes : kSmall) {
        const Case first = dense_case(arithmetic, sizes);
        const Problem problem = problem_of(first);
        for (const Variant& variant : best_for_each_setting(*strategy, problem, device)) {
          const std::size_t known = paths.size();
          paths.merge(paths_of(variant, problem, device));
          if (paths.size() > known) maker.add_series({arithmetic}, first, variant);
        }
      }
    }
  }
  return maker.trials();
}

std::vector<internal::KernelSource> kernels_of(const Trial& trial, const DeviceInfo& device) {
  const Problem problem = problem_of(trial.call);
  return plan_of(parse_variant(*problem.operation, trial.variant), problem, device).value().kernels;
}

}  // namespace tuned::testing
