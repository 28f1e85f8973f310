#include <algorithm>
#include "matmul/direct/tiled.hpp"
#include "matmul/shared/cost.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

/// Register tiles on the type's own multiply. It serves every problem on every GPU.
class Native : public TiledStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "native"; }

  [[nodiscard]] Refusal declines(const Problem& /*problem*/, const DeviceInfo& device) const override {
    if (!device.is_gpu()) return "it needs a GPU";
    return {};
  }

 private:
  [[nodiscard]] Product product(const MatmulKind& kind, const DeviceInfo& device) const override {
    return own_product(kind, device);
  }
  [[nodiscard]] KernelConfig product_config(const MatmulKind& kind) const override { return own_product_config(kind); }
};

/// The same on another template. It is no candidate of a search.
class Rescue final : public Native {
 public:
  [[nodiscard]] std::string_view name() const override { return "rescue"; }
};

}  // namespace

Plan rescue_plan(const Problem& problem, const DeviceInfo& device) {
  // Nearly always its blocks only start and end, so they are few; and they must be few enough to count in a flag.
  const double most_blocks = std::min(device.processors, (1 << kernels::Flag::kCountBits) - 1);
  const Shape shape = shape_of(problem);
  Config config = native_fallback().config;
  const double tiles =
      product_of(ceil_div(shape.m, config["tile_m"]), ceil_div(shape.n, config["tile_n"]), shape.batch);
  Plan plan = Rescue().plan_in_blocks(problem, device, config, std::min(tiles, most_blocks), 0).value();
  plan.warning = kBrokenPromise;
  return plan;
}

const Strategy& native_strategy() {
  static const Strategy& strategy = *new Native;
  return strategy;
}

Variant native_fallback() {
  return {&native_strategy(), {{"tile_m", 64}, {"tile_n", 64}, {"tile_k", 16}, {"grid_stride", 1}, {"split", 1}}};
}

}  // namespace tuned::internal::matmul
