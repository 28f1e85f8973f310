#include "support/generator.hpp"

#include <algorithm>
#include <array>
#include <bit>
#include <utility>

namespace tuned::testing {
namespace {

using internal::kIntegerTypes;
using internal::round_up;

/// The largest modulus whose remainders fit a type, but for 2^64.
uint64_t largest_modulus(DType type) {
  return static_cast<uint64_t>(std::min<Int128>(highest_value(type, 0) + 1, ~uint64_t{0}));
}

/// No power of two, for a length of 2 to 64 bits.
uint64_t modulus_of_length(int bits, Random& random) {
  const uint64_t top = uint64_t{1} << (bits - 1);
  const auto rest = random.pick<uint64_t>({1, top - 1, random.word() % top, random.word() % top});
  return top + std::max<uint64_t>(rest, 1);
}

uint64_t random_modulus(Random& random) {
  constexpr std::array<uint64_t, 16> kNotable{1,
                                              2,
                                              3,
                                              251,
                                              255,
                                              256,
                                              257,
                                              65521,
                                              65537,
                                              0x7FFFFFFF,
                                              0xFFFFFFFB,
                                              0x10000000F,
                                              0x1FFFFFFFFFFFFFFF,
                                              0xFFFFFFFF00000001,
                                              0xFFFFFFFFFFFFFFC5,
                                              0xFFFFFFFFFFFFFFFF};
  if (random.one_in(2)) return random.pick(kNotable);
  if (random.one_in(5)) return uint64_t{1} << random.between(0, 63);
  return modulus_of_length(static_cast<int>(random.between(2, 64)), random);
}

/// Often at either side of a whole byte.
int random_bits(int most, Random& random) {
  const int64_t beside_byte = 8 * random.between(0, most / 8) + random.between(-1, 1);
  return static_cast<int>(random.one_in(2) ? std::clamp<int64_t>(beside_byte, 1, most) : random.between(1, most));
}

int64_t random_extent(int64_t most, Random& random) {
  const int64_t any = random.between(1, most);
  if (random.one_in(4)) return any;
  const int64_t step =
      std::max<int64_t>(static_cast<int64_t>(std::bit_floor(static_cast<uint64_t>(any))) >> random.between(0, 2), 1);
  return std::clamp<int64_t>(any / step * step + random.pick({-1, 0, 0, 1}), 1, most);
}

Sizes unchecked_sizes(const Scale& scale, Random& random) {
  const auto side = [&] { return random_extent(scale.longest_side, random); };
  const auto depth = [&] { return random_extent(scale.longest_k, random); };
  const auto upto = [&](int64_t most) { return random_extent(most, random); };
  switch (random.between(0, 12)) {
    case 0: return {upto(5), upto(5), upto(9) - 1, upto(3)};
    case 1: return {side(), 1, depth(), upto(2)};
    case 2: return {side(), upto(33), depth(), upto(2)};
    case 3: return {upto(33), side(), depth(), upto(2)};
    case 4: return {upto(70), upto(70), depth()};
    case 5: return {upto(40), upto(40), upto(70), upto(scale.longest_side / 16)};
    case 6: return {side(), side(), upto(40)};
    case 7: return {upto(300), upto(300), upto(300), upto(4)};
    case 8: return {upto(300), upto(300), upto(700)};
    case 9: return {upto(8), upto(8), depth()};
    default: return {side(), side(), upto(std::min<int64_t>(scale.longest_k, 1200))};
  }
}

enum class Spacing : std::uint8_t { dense, aligned, odd, scattered };

/// No two elements share an address.
Geometry lay_out(int64_t rows, int64_t cols, int64_t batch, bool by_rows, Spacing spacing, Random& random) {
  const auto pad = [&](int64_t length) {
    if (spacing == Spacing::aligned) return round_up(length, 16) + 16 * random.between(0, 1);
    return spacing == Spacing::dense ? length : length + random.between(0, 5);
  };
  const int64_t inner_count = std::max<int64_t>(by_rows ? cols : rows, 1);
  const int64_t outer_count = std::max<int64_t>(by_rows ? rows : cols, 1);
  int64_t inner = spacing == Spacing::scattered ? random.between(1, 3) : 1;
  int64_t outer = pad(inner * inner_count);
  int64_t between = random.one_in(4) ? outer * outer_count + 1 : pad(outer * outer_count);
  if (random.one_in(3)) between = std::exchange(outer, outer * batch);  // the batches interleave
  if (spacing == Spacing::scattered) {
    for (int64_t* stride : {&inner, &outer, &between}) *stride *= random.pick({1, -1});
  } else if (spacing == Spacing::aligned && random.one_in(6)) {
    outer = -outer;
  }
  const bool misaligned = spacing >= Spacing::odd ? !random.one_in(3) : random.one_in(10);
  return {rows,
          cols,
          batch,
          by_rows ? outer : inner,
          by_rows ? inner : outer,
          between,
          misaligned ? random.between(1, 15) : 0};
}

/// Lets the elements of an input share addresses.
Geometry broadcast_at_times(Geometry geometry, Random& random) {
  if (random.one_in(4)) random.one_in(2) ? geometry.batch = 1 : geometry.batch_stride = 0;
  if (random.one_in(16)) (random.one_in(2) ? geometry.row_stride : geometry.col_stride) = 0;
  return geometry;
}

Values random_values(DType type, int bits, Random& random) {
  using Pattern = Values::Pattern;
  if (is_integer(type) && random.one_in(10)) {
    return {Pattern::constant, random.pick<Int128>({lowest_value(type, bits), highest_value(type, bits), -1})};
  }
  return {random.pick({Pattern::random, Pattern::random, Pattern::extremes, Pattern::edge_bytes})};
}

Int128 random_factor(DType type, Random& random) {
  if (!is_integer(type)) return random.pick({-9, -4, 1, 4, 10});
  return random.pick<Int128>({-1, 1, 2, -3, lowest_value(DType::int64, 0), highest_value(DType::uint64, 0),
                              random.word(), static_cast<int64_t>(random.word())});
}

}  // namespace

Arithmetic random_arithmetic(Random& random) {
  Arithmetic arithmetic{random.pick(kIntegerTypes), random.pick(kIntegerTypes), random.pick(kIntegerTypes)};
  const bool promises_both = random.one_in(4);
  if (promises_both || random.one_in(4)) arithmetic.a_bits = random_bits(size_bits(arithmetic.a), random);
  if (promises_both || random.one_in(4)) arithmetic.b_bits = random_bits(size_bits(arithmetic.b), random);
  if (random.one_in(2)) {
    arithmetic.modulus = random_modulus(random);
    while (arithmetic.modulus > largest_modulus(arithmetic.c)) arithmetic.c = random.pick(kIntegerTypes);
  } else if (random.one_in(3)) {
    arithmetic.c_bits = random_bits(size_bits(arithmetic.c) - (is_signed(arithmetic.c) ? 1 : 0), random);
  }
  return arithmetic;
}

Theme random_theme(const Arithmetic& arithmetic, Random& random) {
  return {arithmetic, random.one_in(2), random.one_in(2), !random.one_in(4), random.one_in(5), random.one_in(5)};
}

Sizes random_sizes(const Scale& scale, Random& random) {
  while (true) {
    const auto [m, n, k, batch] = unchecked_sizes(scale, random);
    if (batch * std::max({m * k, k * n, m * n}) <= scale.most_elements && batch * m * n * k <= scale.most_products) {
      return {m, n, k, batch};
    }
  }
}

Case random_case(const Theme& theme, const Sizes& sizes, uint64_t seed) {
  Random random(seed);
  const auto& [m, n, k, batch] = sizes;
  const auto& [a, b, c, modulus, a_bits, b_bits, c_bits, precision] = theme.arithmetic;
  Case call = dense_case(theme.arithmetic, sizes);
  call.seed = seed;
  call.a_prepared = theme.a_prepared;
  call.b_prepared = theme.b_prepared;
  if (std::popcount(modulus) > 1 && random.one_in(2)) {
    call.arithmetic.modulus = modulus_of_length(static_cast<int>(std::bit_width(modulus)), random);
  }

  using enum Spacing;
  constexpr std::array kSpacings{dense, aligned, aligned, odd, scattered};
  const Spacing usual = random.pick(kSpacings);
  const auto spacing = [&] { return random.one_in(5) ? random.pick(kSpacings) : usual; };
  call.a = broadcast_at_times(lay_out(m, k, batch, theme.a_by_rows, spacing(), random), random);
  call.b = broadcast_at_times(lay_out(k, n, batch, theme.b_by_rows, spacing(), random), random);
  call.c = lay_out(m, n, batch, theme.c_by_rows, spacing(), random);
  call.a_values = random_values(a, a_bits, random);
  call.b_values = random_values(b, b_bits, random);

  if (random.one_in(2)) call.alpha = random.one_in(16) ? 0 : random_factor(c, random);
  if (random.one_in(2)) call.beta = random_factor(c, random);
  if (random.one_in(3)) {
    const auto or_one = [&](int64_t extent) { return random.one_in(3) ? 1 : extent; };
    const Sizes extents{or_one(m), or_one(n), 0, or_one(batch)};
    const bool by_rows = random.one_in(2);
    call.addend = broadcast_at_times(lay_out(extents.m, extents.n, extents.batch, by_rows, spacing(), random), random);
  }
  return call;
}

}  // namespace tuned::testing
