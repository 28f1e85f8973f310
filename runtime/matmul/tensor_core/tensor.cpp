#include "matmul/strategies.hpp"
#include "matmul/tensor_core/strategy.hpp"

namespace tuned::internal::matmul {
namespace {

/// Floats on their own tensor cores. Packing only rearranges them, so any size and stride runs at the same speed.
class Tensor final : public TensorCoreStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "tensor"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>(packed_mainloop_axes(16, {split_axis()}));
    return axes;
  }

 private:
  [[nodiscard]] Refusal declines_kind(const MatmulKind& kind, int64_t /*k*/) const override {
    if (is_integer(kind.c)) return "it is for floats";
    if (kind.a == DType::float32 && kind.precision != Precision::tf32) return "float32 needs the precision tf32";
    return {};
  }

  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/, const Config& /*config*/) const override {
    const Encoding whole{.bits = size_bits(kind.a), .planes = 1};
    return {.a = whole, .b = whole, .most_k = kAnyK, .floats = kind.a, .run_width = run_width_for(kind.c)};
  }
};

}  // namespace

const Strategy& tensor_strategy() {
  static const Strategy& strategy = *new Tensor;
  return strategy;
}

}  // namespace tuned::internal::matmul
