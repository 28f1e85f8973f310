// The strategy for host memory. cpu/recipe.hpp says how it works.
#include <atomic>
#include "matmul/cpu/recipe.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

host::Recipe recipe_for(const Problem& problem, const DeviceInfo& device, const Config& config) {
  return host::make_recipe(kind_of(problem), shape_of(problem), device,
                           {config["block_m"], config["block_n"], config["block_k"], config["double_fma"] != 0});
}

class CpuStrategy final : public Strategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "cpu"; }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return axes_; }

  [[nodiscard]] Refusal declines(const Problem& /*problem*/, const DeviceInfo& device) const override {
    if (device.is_gpu()) return "it works on host memory";
    return std::nullopt;
  }

  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& /*device*/,
                                const Config& config) const override {
    if (config["double_fma"] != 0 && !is_integer(kind_of(problem).c)) return "only integers are cut into pieces";
    return std::nullopt;
  }

  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo& device,
                                   const Config& config) const override {
    return recipe_for(problem, device, config).estimate_us;
  }

  [[nodiscard]] std::optional<Demand> demand(const Problem& problem, const DeviceInfo& device,
                                             const Config& config) const override {
    const host::Recipe recipe = recipe_for(problem, device, config);
    if (recipe.cuts) return Demand{unit::kFloat64, static_cast<double>(recipe.cuts->products())};
    switch (recipe.form) {
      case host::Form::wrap32: return Demand{unit::kInt32};
      case host::Form::wrap64: return Demand{unit::kInt64};
      case host::Form::modular: return Demand{unit::kInt64High};
      case host::Form::float32: return Demand{unit::kFloat32};
      default: return Demand{unit::kFloat64};
    }
  }

  /// The threads' buffers do not grow with the problem, and are no part of the workspace.
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                         int64_t /*workspace_limit_bytes*/) const override {
    const host::Recipe recipe = recipe_for(problem, device, config);
    Plan made;
    if (recipe.a.promised || recipe.b.promised) made.warning = kBrokenPromise;
    made.steps.emplace_back([recipe](const Bindings& bindings) {
      const bool kept_promises = host::follow_recipe(recipe, bindings.as<Arguments>());
      if (!kept_promises && bindings.alarm != nullptr) std::atomic_ref(*bindings.alarm).store(1);
    });
    return made;
  }

 private:
  std::vector<Axis> axes_{
      {"block_m", {64, 128, 256}}, {"block_n", {128, 256, 512}}, {"block_k", {128, 256, 512}}, {"double_fma", {0, 1}}};
};

}  // namespace

const Strategy& cpu_strategy() {
  static const Strategy& strategy = *new CpuStrategy;
  return strategy;
}

Variant cpu_fallback(const Problem& /*problem*/) {
  return {&cpu_strategy(), {{"block_m", 128}, {"block_n", 128}, {"block_k", 256}, {"double_fma", 0}}};
}

}  // namespace tuned::internal::matmul
