#include <cmath>

#include "matmul/strategies.hpp"
#include "matmul/tensor_core/finish.hpp"
#include "matmul/tensor_core/strategy.hpp"

namespace tuned::internal::matmul {
namespace {

/// Floats as exact integers, by the second scheme of Ozaki, Uchino and Imamura: rows of A and columns of B are scaled
/// and rounded, and then multiplied by residues, 8 for float32 and 15 for float64.
class Emulated final : public TensorCoreStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "emulated"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>(packed_mainloop_axes(kernels::Residues::kCols, {}));
    return axes;
  }

 private:
  [[nodiscard]] Refusal declines_kind(const MatmulKind& kind, int64_t k) const override {
    if (kind.a != DType::float32 && kind.a != DType::float64) return "it is for float32 and float64";
    if (kind.precision != Precision::emulated) return "it needs the precision emulated";
    if (k > kMostResidueK) return "k is above 65536";
    return {};
  }

  /// scale.cuh keeps each norm under 2^norm_bits, so sums lie within 2^(2 norm_bits) of zero, whatever k is.
  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/, const Config& /*config*/) const override {
    const int norm_bits = kind.a == DType::float32 ? 31 : 58;
    const int moduli = moduli_for(std::ldexp(2, 2 * norm_bits));
    const Encoding rounded{.bits = norm_bits + 1, .is_signed = true, .planes = moduli};
    return {.a = rounded, .b = rounded, .moduli = moduli, .most_k = kMostResidueK, .scales = true};
  }
};

}  // namespace

const Strategy& emulated_strategy() {
  static const Strategy& strategy = *new Emulated;
  return strategy;
}

}  // namespace tuned::internal::matmul
