#include <algorithm>

#include "matmul/shared/transposing.hpp"
#include "matmul/strategies.hpp"
#include "matmul/tensor_core/mainloop.hpp"
#include "matmul/tensor_core/passes.hpp"
#include "matmul/tensor_core/strategy.hpp"

namespace tuned::internal::matmul {
namespace {

/// The mainloop joins at most this many diagonals: those of a 64-bit result.
constexpr int kMostDiagonals = 8;

int bytes_for(int bits) { return static_cast<int>(ceil_div(std::max(bits, 1), 8)); }

/// An operand that has as many bytes as a wrapped result is cut off there, and then its sign makes no difference.
/// With a modulus, it is reduced where that saves planes.
Encoding encode_limbs(const MatmulKind& kind, DType type, int bits) {
  const int result_bytes = bytes_for(kind.is_modular() ? kind.modulus_bits : kind.c_bits);
  if (bytes_for(bits) >= result_bytes + (kind.is_modular() ? 1 : 0)) {
    return {8 * result_bytes, false, kind.is_modular(), result_bytes};
  }
  return {8 * bytes_for(bits), is_signed(type), false, bytes_for(bits)};
}

/// A diagonal's sum wraps at 32 bits, which is harmless if the result keeps no more of it. Otherwise it must be exact:
/// each value of k adds at most `terms` products of at most 255^2, and the sum must stay under 2^32, or under 2^31 in
/// magnitude where a plane is signed.
int64_t most_exact_k(const MatmulKind& kind, const Scheme& scheme) {
  const int exact_diagonals = kind.is_modular() ? scheme.diagonals : bytes_for(kind.c_bits) - 4;
  if (exact_diagonals <= 0) return kAnyK;
  const int terms = std::min({exact_diagonals, scheme.a.planes, scheme.b.planes});
  const int64_t range = int64_t{1} << (scheme.a.is_signed || scheme.b.is_signed ? 31 : 32);
  return (range - 1) / (int64_t{255} * 255 * terms);
}

/// Long multiplication in base 256: 3 int8 products for 16 bits, 10 for 32 and 36 for 64.
class Limbs : public TensorCoreStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "limbs"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>(Mainloop::axes(16, {split_axis(), strassen_axis()}));
    return axes;
  }

 protected:
  [[nodiscard]] Refusal declines_kind(const MatmulKind& kind, int64_t k) const override {
    if (!is_integer(kind.c)) return "it is for integers";
    if (scheme(kind, k).diagonals > kMostDiagonals) return "the full product has too many limbs";
    return {};
  }

  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/) const override {
    Scheme scheme{encode_limbs(kind, kind.a, kind.a_bits), encode_limbs(kind, kind.b, kind.b_bits)};
    scheme.diagonals = scheme.a.planes + scheme.b.planes - 1;
    if (!kind.is_modular()) scheme.diagonals = std::min(scheme.diagonals, bytes_for(kind.c_bits));
    scheme.most_k = most_exact_k(kind, scheme);
    scheme.run_width = run_width_for(kind.c);
    return scheme;
  }
};

/// The same for a narrow B, where packing A would take longer than the product.
class ThinLimbs final : public Limbs {
 public:
  [[nodiscard]] std::string_view name() const override { return "thin_limbs"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>{{"tile_n", {8, 16, 32, 64}}, split_axis()};
    return axes;
  }

 private:
  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t k) const override {
    Scheme scheme = Limbs::scheme(kind, k);
    scheme.streams_a = true;
    scheme.run_width = 2;
    return scheme;
  }
};

}  // namespace

const Strategy& thin_limbs_strategy() {
  static const Strategy& strategy = *new TransposingStrategy(*new ThinLimbs);
  return strategy;
}

const Strategy& limbs_strategy() {
  static const Strategy& strategy = *new Limbs;
  return strategy;
}

}  // namespace tuned::internal::matmul
