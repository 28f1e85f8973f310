// The strategy for host memory. cpu/recipe.hpp says how it works.
#include <atomic>

#include "cpu/host.hpp"
#include "matmul/cpu/recipe.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

/// `avx512` only permits, so that a variant serves on every processor of one name, whatever a hypervisor hides.
host::Instructions instructions_for(const DeviceInfo& device, const Config& config) {
  if (device.architecture != cpu::kAvx2) return host::Instructions::portable;
  return config["avx512"] != 0 && cpu::has_avx512_vnni() ? host::Instructions::avx512 : host::Instructions::avx2;
}

host::Recipe recipe_for(const Problem& problem, const DeviceInfo& device, const Config& config) {
  host::Choices choices{config["block_m"], config["block_n"], config["block_k"], {}, instructions_for(device, config)};
  if (config["double_fma"] != 0) choices.pieces = host::Form::float64;
  if (config["int16"] != 0) choices.pieces = host::Form::pairs;
  return host::make_recipe(kind_of(problem), shape_of(problem), device, choices);
}

bool uses_avx512(const host::Recipe& recipe, const DeviceInfo& device, const Config& config) {
  return recipe.method == host::Method::tiles && instructions_for(device, config) == host::Instructions::avx512;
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
    const int cuts = config["double_fma"] + config["int16"];
    if (cuts > 0 && !is_integer(kind_of(problem).c)) return "only integers are cut into pieces";
    if (cuts > 1) return "pieces are either doubles or 16-bit integers";
    return std::nullopt;
  }

  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo& device,
                                   const Config& config) const override {
    constexpr double kNotWorthTiming = 100;  // since it is the same as without the permission
    const host::Recipe recipe = recipe_for(problem, device, config);
    return recipe.estimate_us * (config["avx512"] != 0 && !uses_avx512(recipe, device, config) ? kNotWorthTiming : 1);
  }

  [[nodiscard]] std::optional<Demand> demand(const Problem& problem, const DeviceInfo& device,
                                             const Config& config) const override {
    const host::Recipe recipe = recipe_for(problem, device, config);
    if (config["int16"] != 0 || uses_avx512(recipe, device, config)) return Demand{};  // no probe measures these
    if (recipe.cuts) return Demand{unit::kFloat64, static_cast<double>(recipe.cuts->products())};
    switch (recipe.form) {
      case host::Form::wrap32: return Demand{unit::kInt32};
      case host::Form::wrap64: return Demand{unit::kInt64};
      case host::Form::exact:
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
    if (recipe.a.promise.is_made() || recipe.b.promise.is_made()) made.warning = kBrokenPromise;
    made.steps.emplace_back([recipe](const Bindings& bindings) {
      const bool kept_promises = host::follow_recipe(recipe, bindings.as<Arguments>());
      if (!kept_promises && bindings.alarm != nullptr) std::atomic_ref(*bindings.alarm).store(1);
    });
    return made;
  }

 private:
  std::vector<Axis> axes_{{"block_m", {64, 128, 256}},
                          {"block_n", {128, 256, 512}},
                          {"block_k", {128, 256, 512}},
                          {"double_fma", {0, 1}},
                          {"int16", {0, 1}},
                          {"avx512", {0, 1}}};
};

}  // namespace

const Strategy& cpu_strategy() {
  static const Strategy& strategy = *new CpuStrategy;
  return strategy;
}

Variant cpu_fallback() {
  return {&cpu_strategy(),
          {{"block_m", 128}, {"block_n", 128}, {"block_k", 256}, {"double_fma", 0}, {"int16", 0}, {"avx512", 0}}};
}

}  // namespace tuned::internal::matmul
