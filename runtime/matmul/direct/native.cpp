#include "matmul/direct/tiled.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

/// Register tiles on the type's own multiply. It serves every problem on every GPU.
class Native final : public TiledStrategy {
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

}  // namespace

const Strategy& native_strategy() {
  static const Strategy& strategy = *new Native;
  return strategy;
}

Variant native_fallback(const Problem& /*problem*/) {
  return {&native_strategy(), {{"tile_m", 64}, {"tile_n", 64}, {"tile_k", 16}, {"grid_stride", 1}, {"split", 1}}};
}

}  // namespace tuned::internal::matmul
