#include <algorithm>

#include "matmul/shared/transposing.hpp"
#include "matmul/strategies.hpp"
#include "matmul/tensor_core/one_pass_mainloop.hpp"
#include "matmul/tensor_core/passes.hpp"
#include "matmul/tensor_core/strategy.hpp"
#include "matmul/tensor_core/vendor_mainloop.hpp"

namespace tuned::internal::matmul {
namespace {

int result_limbs(const MatmulKind& kind) { return bytes_for(kind.is_modular() ? kind.modulus_bits : kind.c_bits); }

Encoding remainders(const MatmulKind& kind) { return {8 * result_limbs(kind), false, true, result_limbs(kind)}; }

/// An operand that has as many bytes as a wrapped result is cut off there, and then its sign makes no difference.
/// With a modulus, packing reduces it where that saves planes.
Encoding encode_limbs(const MatmulKind& kind, bool is_a, bool packed) {
  const DType type = is_a ? kind.a : kind.b;
  const int bits = is_a ? kind.a_bits : kind.b_bits;
  if (kind.may_reduce(is_a) && packed && bytes_for(bits) > result_limbs(kind)) return remainders(kind);
  const bool is_cut_off = !kind.is_modular() && bytes_for(bits) >= result_limbs(kind);
  const int planes = is_cut_off ? result_limbs(kind) : bytes_for(bits);
  return {8 * planes, is_signed(type) && !is_cut_off, false, planes, packed};
}

/// A diagonal's sum wraps at 32 bits, which is harmless if the result keeps no more of it. Otherwise it must be exact:
/// each value of k adds at most `terms` products of at most 255^2, carries add another 1 / 255 of that, and the sum
/// must stay under 2^32, or under 2^31 in magnitude where a plane is signed.
int64_t most_exact_k(const MatmulKind& kind, const Scheme& scheme) {
  const int exact_diagonals = kind.is_modular() ? scheme.diagonals : bytes_for(kind.c_bits) - 4;
  if (exact_diagonals <= 0) return kAnyK;
  const int terms = scheme.is_folded() ? scheme.folds : std::min({exact_diagonals, scheme.a.planes, scheme.b.planes});
  const int64_t range = int64_t{1} << (scheme.a.is_signed || scheme.b.is_signed ? 31 : 32);
  return (range - 1) / (int64_t{255} * 256 * terms);
}

Scheme long_multiplication(const MatmulKind& kind, bool packs_a, bool packs_b) {
  Scheme scheme{encode_limbs(kind, true, packs_a), encode_limbs(kind, false, packs_b)};
  scheme.diagonals = scheme.a.planes + scheme.b.planes - 1;
  if (!kind.is_modular()) scheme.diagonals = std::min(scheme.diagonals, result_limbs(kind));
  scheme.most_k = most_exact_k(kind, scheme);
  scheme.run_width = run_width_for(kind.c);
  return scheme;
}

/// Long multiplication in base 256: 3 int8 products for 16 bits, 10 for 32 and 36 for 64.
class Limbs : public TensorCoreStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "limbs"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>(packed_mainloop_axes(16, {split_axis(), strassen_axis()}));
    return axes;
  }

 private:
  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/, const Config& /*config*/) const override {
    return long_multiplication(kind, true, true);
  }
};

/// The same without packing A, for all shapes where that would take about as long as the product.
class OnePass final : public Limbs {
 public:
  [[nodiscard]] std::string_view name() const override { return "one_pass"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>{{"wgmma", {0, 1}},
                                                     {"tile_m", {16, 32, 64, 128}},
                                                     {"tile_n", {8, 16, 32, 64, 128, 256}},
                                                     {"tile_k", {32, 64, 128}},
                                                     {"crowd", {0, 1}},
                                                     {"pack", {kCut, kPack, kFold}},
                                                     transpose_axis(),
                                                     split_axis()};
    return axes;
  }

  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const override {
    const MatmulKind kind = kind_of(problem);
    if (config["pack"] == kFold && (!kind.may_reduce(false) || kind.a_bits <= 8)) {
      return "folding needs a modulus for each column of B, and several limbs of A";
    }
    if (config["wgmma"] != 0 && config["tile_m"] < 64) return "wgmma needs 64 rows";
    return Limbs::rejects(problem, device, config);
  }

 private:
  /// What becomes of B.
  static constexpr int kCut = 0;
  static constexpr int kPack = 1;
  static constexpr int kFold = 2;

  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/, const Config& config) const override {
    Scheme scheme = long_multiplication(kind, false, config["pack"] != kCut);
    if (config["pack"] == kFold) {
      scheme.b = remainders(kind);
      scheme.folds = scheme.a.planes;
      scheme.diagonals = scheme.b.planes;
      scheme.most_k = most_exact_k(kind, scheme);
    }
    scheme.slab_depth = kernels::kChunkBytes;
    scheme.run_width = std::min(scheme.run_width, config["tile_n"] / one_pass_teams(scheme, config) / 4);
    return scheme;
  }

  [[nodiscard]] std::unique_ptr<Mainloop> mainloop(const MatmulKind& kind, const Scheme& scheme,
                                                   const DeviceInfo& device, const Config& config) const override {
    return make_one_pass_mainloop(kind, scheme, device, config);
  }
};

/// p signed digits span -128 to 127 times (256^p - 1) / 255: every int8, and for p > 1 every signed number of 8 p - 1
/// bits. Those beyond a wrapped result are left out.
Encoding encode_signed_digits(const MatmulKind& kind, bool is_a) {
  const int signed_bits = (is_a ? kind.a_bits : kind.b_bits) + (is_signed(is_a ? kind.a : kind.b) ? 0 : 1);
  const int planes = std::min(signed_bits <= 8 ? 1 : bytes_for(signed_bits + 1), result_limbs(kind));
  return {8 * planes, true, false, planes};
}

class VendorLimbs final : public VendorMainloopStrategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "vendor_limbs"; }

  [[nodiscard]] const std::vector<Axis>& axes() const override {
    static const auto& axes = *new std::vector<Axis>{algorithm_axis()};
    return axes;
  }

 private:
  [[nodiscard]] Refusal declines_kind(const MatmulKind& kind, int64_t /*k*/) const override {
    if (!is_integer(kind.c)) return "it is for integers";
    if (kind.is_modular() || kind.wide) return "it is for results that wrap; vendor_residues serves the others";
    return {};
  }

  /// The library may saturate, so no diagonal may leave an i32: each value of k adds at most `terms` products of at
  /// most 128^2, and carries add another 1 / 255 of that.
  [[nodiscard]] Scheme scheme(const MatmulKind& kind, int64_t /*k*/, const Config& /*config*/) const override {
    Scheme scheme{encode_signed_digits(kind, true), encode_signed_digits(kind, false)};
    const int terms = std::min(scheme.a.planes, scheme.b.planes);
    scheme.diagonals = std::min(scheme.a.planes + scheme.b.planes - 1, result_limbs(kind));
    scheme.most_k = ((int64_t{1} << 31) - 1) / (int64_t{128} * 129 * terms);
    scheme.plain = true;
    scheme.run_width = run_width_for(kind.c);
    return scheme;
  }
};

}  // namespace

const Strategy& vendor_limbs_strategy() {
  static const Strategy& strategy = *new VendorLimbs;
  return strategy;
}

const Strategy& limbs_strategy() {
  static const Strategy& strategy = *new Limbs;
  return strategy;
}

const Strategy& one_pass_strategy() {
  static const Strategy& strategy = *new TransposingStrategy(*new OnePass);
  return strategy;
}

}  // namespace tuned::internal::matmul
