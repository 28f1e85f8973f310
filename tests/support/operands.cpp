#include "support/operands.hpp"

#include <cmath>

#include "support/random.hpp"

namespace tuned::testing {
namespace {

constexpr int64_t kGuardBytes = 256;
constexpr int64_t kRowPeriod = 61;
constexpr int64_t kColPeriod = 67;

/// Draws the elements of one operand.
struct Source {
  Values values;
  int bits;
  uint64_t modulus;

  [[nodiscard]] Int128 extreme(DType type, Random& random) const {
    const Int128 q = modulus;
    const Int128 lowest = lowest_value(type, bits);
    const Int128 highest = highest_value(type, bits);
    if (q != 0 && random.one_in(2)) return random.pick<Int128>({q - 1, q, q + 1, q / 2, q / 2 + 1, -q, -q / 2, 1 - q});
    return random.pick<Int128>({lowest, lowest, lowest + 1, -1, 0, 1, highest - 1, highest, highest});
  }

  [[nodiscard]] uint64_t word(DType type, Random& random) const {
    switch (values.pattern) {
      case Values::Pattern::random: return random.word();
      case Values::Pattern::extremes: return static_cast<uint64_t>(extreme(type, random));
      case Values::Pattern::constant: return static_cast<uint64_t>(values.constant);
      case Values::Pattern::edge_bytes: break;
    }
    uint64_t bytes = 0;
    for (int index = 0; index < 8; ++index) bytes = bytes << 8 | random.pick<uint64_t>({0x00, 0x7F, 0x80, 0xFF});
    return bytes;
  }

  [[nodiscard]] double real(DType type, Random& random) const {
    if (values.pattern == Values::Pattern::constant) return static_cast<double>(values.constant);
    const double fraction = std::ldexp(static_cast<double>(static_cast<int64_t>(random.word())), -63);
    if (values.pattern == Values::Pattern::random) return fraction;
    return std::ldexp(fraction, static_cast<int>(random.between(-20, type == DType::float16 ? 6 : 20)));
  }

  /// The element at a position depends on the seed and on `original` of that position alone.
  template <class Original>
  void fill(Image& matrix, uint64_t seed, const Original& original) const {
    const Geometry& geometry = matrix.geometry();
    const DType type = matrix.type();
    for_each_position(geometry, [&](Position at) {
      const Position from = original(at);
      Random random(seed + static_cast<uint64_t>((from.batch * geometry.rows + from.row) * geometry.cols + from.col));
      if (is_integer(type)) {
        matrix.set_integer(at, wrapped_value(word(type, random), type, bits));
      } else {
        matrix.set_real(at, real(type, random));
      }
    });
  }
};

Scalar scalar_of(Int128 factor, DType type) {
  if (!is_integer(type)) return real_factor(factor);
  return factor < 0 ? Scalar(static_cast<int64_t>(factor)) : Scalar(static_cast<uint64_t>(factor));
}

}  // namespace

Operands make_operands(const Case& call) {
  const auto& [a, b, c, modulus, a_bits, b_bits, c_bits, precision] = call.arithmetic;
  Operands operands{{a, call.a}, {b, call.b}, {c, call.c, kGuardBytes}, std::nullopt};
  if (call.addend) operands.addend.emplace(c, *call.addend);

  Random seeds(call.seed);
  if (call.alpha != 0) {
    Source{call.a_values, a_bits, modulus}.fill(
        operands.a, seeds.word(), [](Position at) { return Position{at.batch, at.row % kRowPeriod, at.col}; });
    Source{call.b_values, b_bits, modulus}.fill(
        operands.b, seeds.word(), [](Position at) { return Position{at.batch, at.row, at.col % kColPeriod}; });
  }
  if (call.beta != 0) {
    const Values values{seeds.pick({Values::Pattern::random, Values::Pattern::extremes})};
    Image& addend = operands.addend ? *operands.addend : operands.c;
    Source{values, 0, modulus}.fill(addend, seeds.word(), [](Position at) { return at; });
  }
  return operands;
}

MatmulOptions options_of(const Case& call) {
  const auto& [a, b, c, modulus, a_bits, b_bits, c_bits, precision] = call.arithmetic;
  return {scalar_of(call.alpha, c), scalar_of(call.beta, c), std::nullopt, modulus, a_bits, b_bits, c_bits, precision};
}

}  // namespace tuned::testing
