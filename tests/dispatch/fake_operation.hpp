// An operation that doubles a number, with strategies whose estimates, kernels and needs are plain to see.
#pragma once

#include <algorithm>
#include <cmath>
#include <string>

#include "base/error.hpp"
#include "core/memory.hpp"
#include "core/operation.hpp"

namespace tuned::internal::fake {

struct Arguments {
  int64_t input = 0;
  int64_t* output = nullptr;
  int trial = -1;  ///< -1 for a caller's own call
  int copy = 0;
  bool is_awkward = false;  ///< so that the vendor's library cannot take it
};

/// What a fake kernel is launched with.
struct Order {
  const char* variant;
  double time_us;
  bool packs;  ///< it writes the input to `packed`, where the plan's own kernel then reads it
  Arguments arguments;
  std::byte* workspace;
  int64_t workspace_bytes;
  std::byte* packed;
};

inline bool is_prepared(const Problem& problem) { return problem.kind.as<std::uint8_t>() != 0; }
/// A size of a million takes the best variant about a millisecond.
inline double unit_us(const Problem& problem) { return static_cast<double>(problem.extents[0]) / 1000; }

class FakeStrategy : public Strategy {
 public:
  FakeStrategy(std::string_view name, std::vector<Axis> axes) : name_(name), axes_(std::move(axes)) {}

  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] int revision() const override { return current_revision; }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return axes_; }
  [[nodiscard]] Refusal declines(const Problem&, const DeviceInfo&) const override { return declines_with; }
  [[nodiscard]] Refusal rejects(const Problem&, const DeviceInfo&, const Config&) const override { return {}; }
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo&, const Config& config) const override {
    return true_us(problem, config);
  }
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo&, const Config& config,
                                         int64_t) const override {
    return make_plan(problem, config, 0, false);
  }

  [[nodiscard]] virtual double true_us(const Problem& problem, const Config& config) const {
    return slowness * unit_us(problem) * (config["width"] == 2 ? 1 : 1.5);
  }

  int current_revision = 1;
  std::string edition = "first";  ///< part of every kernel's text
  Refusal declines_with;
  double slowness = 10;

 protected:
  /// Configs that differ in `order` alone share their kernel.
  [[nodiscard]] Plan make_plan(const Problem& problem, const Config& config, int64_t workspace_bytes,
                               bool packs) const {
    Config compiled;
    for (const auto& [axis, value] : config.settings()) {
      if (axis != "order") compiled.set(axis, value);
    }
    Plan plan;
    plan.workspace_bytes = workspace_bytes;
    const auto step = [&](KernelSource source, bool packing) {
      const auto bind = [variant = to_string(Variant{this, config}), time_us = true_us(problem, config), packing,
                         workspace_bytes](const Bindings& bindings, Launch& launch) {
        launch.blocks = 1;
        launch.pass(Order{variant.c_str(), time_us, packing, bindings.as<Arguments>(), bindings.workspace,
                          packing ? 0 : workspace_bytes, bindings.packed[1]});
      };
      return KernelStep{plan.add_kernel(std::move(source)), bind};
    };
    plan.steps.emplace_back(step({to_string(Variant{this, compiled}), edition}, false));
    if (packs) plan.packings[1] = Packing{"copy", sizeof(int64_t), {step({"pack", edition}, true)}};
    return plan;
  }

 private:
  std::string_view name_;
  std::vector<Axis> axes_;
};

/// The fastest is kFastest, but the estimates lead to kBestGuess. It wants a byte of workspace for each unit of size,
/// and can do with kLeastWorkspaceBytes.
class TiledStrategy : public FakeStrategy {
 public:
  static constexpr int64_t kLeastWorkspaceBytes = 1024;

  TiledStrategy()
      : FakeStrategy("tiled", {{"tile", {1, 2, 3, 4, 5, 6}}, {"stages", {1, 2, 3, 4}}, {"order", {0, 1}}}) {}

  [[nodiscard]] Refusal rejects(const Problem&, const DeviceInfo&, const Config& config) const override {
    return config["tile"] == 3 ? Refusal("the tile is odd") : std::nullopt;
  }
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo&, const Config& config) const override {
    const bool is_ragged = problem.extents[0] == size_that_tile_5_misfits && config["tile"] == 5;
    return unit_us(problem) * penalty(config, 1, 1, 0) * (is_ragged ? 1.1 : 1);
  }
  [[nodiscard]] double true_us(const Problem& problem, const Config& config) const override {
    return unit_us(problem) * penalty(config, 5, 3, 1);
  }
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo&, const Config& config,
                                         int64_t limit_bytes) const override {
    if (limit_bytes < kLeastWorkspaceBytes) return std::nullopt;
    const int64_t bytes = std::clamp(problem.extents[0], kLeastWorkspaceBytes, limit_bytes);
    return make_plan(problem, config, bytes, is_prepared(problem));
  }

  int64_t size_that_tile_5_misfits = -1;  ///< by the estimates

 private:
  static double penalty(const Config& config, int tile, int stages, int order) {
    return 1 + 0.11 * std::abs(config["tile"] - tile) + 0.07 * std::abs(config["stages"] - stages) +
           0.04 * std::abs(config["order"] - order);
  }
};

/// Its third algorithm takes half as long as kFastest. It cannot take the last trial.
class VendorStrategy : public FakeStrategy {
 public:
  VendorStrategy() : FakeStrategy("vendor", {{"algorithm", {0, 1, 2, 3}}}) {}

  [[nodiscard]] bool needs_vendor() const override { return true; }
  [[nodiscard]] bool is_only_vendor() const override { return true; }
  [[nodiscard]] bool may_be_guessed(const Problem&) const override { return is_trusted; }
  [[nodiscard]] Config for_other_sizes(Config) const override { return {{"algorithm", 0}}; }
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo&, const Config&) const override {
    return unit_us(problem) / 1000;
  }
  [[nodiscard]] double true_us(const Problem& problem, const Config& config) const override {
    return slowness * unit_us(problem) * (config["algorithm"] == 2 ? 0.05 : 0.5);
  }
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo&, const Config& config,
                                         int64_t) const override {
    Plan plan;
    plan.steps.emplace_back([time_us = true_us(problem, config)](const Bindings& bindings, Gemm& gemm) {
      gemm.a = bindings.arguments;
      gemm.alpha = time_us;
      return !bindings.as<Arguments>().is_awkward && bindings.as<Arguments>().trial != 2;
    });
    return plan;
  }

  bool is_trusted = true;
};

/// A kernel of ours, and then the vendor's library. Like VendorStrategy's best, it takes half as long as kFastest.
class MixedStrategy : public FakeStrategy {
 public:
  MixedStrategy() : FakeStrategy("mixed", {{"width", {2}}}) { slowness = 0.5; }

  [[nodiscard]] bool needs_vendor() const override { return true; }
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo&, const Config& config,
                                         int64_t) const override {
    Plan plan = make_plan(problem, config, 1, false);
    plan.steps.emplace_back([](const Bindings& bindings, Gemm& gemm) {
      gemm.a = bindings.arguments;
      gemm.alpha = 0;
      return !bindings.as<Arguments>().is_awkward;
    });
    return plan;
  }
};

inline constexpr const char* kFastest = "tiled{tile=5,stages=3,order=1}";
inline constexpr const char* kSecondFastest = "tiled{tile=5,stages=3,order=0}";
inline constexpr const char* kBestGuess = "tiled{tile=1,stages=1,order=0}";
inline constexpr const char* kFallback = "plain{width=1}";

class FakeFixture final : public Fixture {
 public:
  FakeFixture(Device& device, int64_t bytes) : memory_(allocate(device, bytes)) {}

  [[nodiscard]] int copies() const override { return 2; }
  [[nodiscard]] const void* arguments(int copy) const override { return &copies_.at(static_cast<std::size_t>(copy)); }
  [[nodiscard]] int trials() const override { return 3; }
  const void* begin_trial(int trial) override {
    output_ = -1;
    trial_ = {kInput, &output_, trial};
    return &trial_;
  }
  std::optional<std::string> judge_trial(int) override {
    return output_ == 2 * kInput ? std::nullopt : std::optional(fmt::format("it is {}", output_));
  }

 private:
  static constexpr int64_t kInput = 1234;

  Allocation memory_;
  int64_t output_ = 0;
  Arguments trial_;
  std::array<Arguments, 2> copies_{{{kInput, &output_, 0, 0}, {kInput, &output_, 0, 1}}};
};

class FakeOperation final : public Operation {
 public:
  FakeOperation() { shy.declines_with = "it is shy"; }

  [[nodiscard]] Problem problem(int64_t size, bool prepared = false) const {
    return {this, Kind::of(static_cast<std::uint8_t>(prepared)), {size, 1, 1, 1}};
  }

  [[nodiscard]] std::string_view name() const override { return "double"; }
  [[nodiscard]] std::span<const Strategy* const> strategies() const override {
    return std::span(strategies_).first(has_vendor ? 4 : 3);
  }
  [[nodiscard]] Variant fallback(const Problem&, const DeviceInfo&) const override { return {&plain, {{"width", 1}}}; }
  [[nodiscard]] bool is_exact(const Problem&) const override { return !rounds; }
  [[nodiscard]] std::span<const std::string_view> extent_names() const override { return kExtentNames; }
  [[nodiscard]] Fields describe(const Kind& kind) const override {
    return {{"prepared", kind.as<std::uint8_t>() != 0 ? "true" : "false"}};
  }
  [[nodiscard]] Problem parse(const Fields& fields) const override {
    return problem(std::stoll(fields.at("size")), fields.at("prepared") == "true");
  }
  [[nodiscard]] Label label(const Problem& problem) const override {
    return {"int64", std::to_string(problem.extents[0]), ""};
  }
  [[nodiscard]] std::vector<Problem> common_problems(const DeviceInfo&) const override { return {}; }
  [[nodiscard]] Work work(const Problem&) const override { return {}; }
  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem&, Device& device, Stream,
                                                      const Linker& link) const override {
    auto fixture = std::make_unique<FakeFixture>(device, fixture_bytes);
    Plan reference;
    reference.add_kernel({"reference", ""});
    link(reference);
    return fixture;
  }

  /// In place of `vendor`.
  void offer_mixed() {
    strategies_.back() = &mixed;
    has_vendor = true;
  }

  FakeStrategy plain{"plain", {{"width", {1, 2}}}};
  TiledStrategy tiled;
  FakeStrategy shy{"shy", {{"width", {1, 2}}}};
  VendorStrategy vendor;
  MixedStrategy mixed;
  bool has_vendor = false;
  bool rounds = false;  ///< as floats do
  int64_t fixture_bytes = 256;

 private:
  static constexpr std::array<std::string_view, 1> kExtentNames{"size"};

  std::array<const Strategy*, 4> strategies_{&plain, &tiled, &shy, &vendor};
};

}  // namespace tuned::internal::fake
