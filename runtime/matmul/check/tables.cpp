#include "matmul/check/tables.hpp"

#include <algorithm>
#include <cmath>

namespace tuned::internal::matmul {
namespace {

using kernels::low_mask;

/// The values of one operand: `count` lines along k.
class Values {
 public:
  Values(DType type, int bits, uint64_t modulus, int64_t k) : type_(type), bits_(bits), modulus_(modulus), k_(k) {}

  std::vector<Word> lines(int count, Random& random) const {
    std::vector<Word> words;
    words.reserve(static_cast<std::size_t>(count) * kDepthPeriod);
    for (int line = 0; line < count; ++line) {
      for (int depth = 0; depth < kDepthPeriod; ++depth) {
        words.push_back(is_integer(type_) ? integer(line, random.next()) : real(line, depth, random.next()));
      }
    }
    return words;
  }

  /// Over all the promised bits, or a float in [-1, 1).
  [[nodiscard]] Word uniform(Word noise) const {
    if (type_ == DType::boolean) return noise % 2;
    return is_integer(type_) ? promised(noise) : word_of_real(static_cast<int64_t>(noise) * 0x1p-63L, type_);
  }

 private:
  [[nodiscard]] Word promised(Word word) const { return extended(word, bits_, is_signed(type_)); }

  /// Extreme lines take turns with random ones, so that a thin operand has both. Lines of bool are so sparse that
  /// about half of their products are false.
  [[nodiscard]] Word integer(int line, Word noise) const {
    if (type_ == DType::boolean) {
      const auto one_in = static_cast<Word>(1 + 1.2 * std::sqrt(std::min<int64_t>(k_, kDepthPeriod)));
      return line == 3 || noise % one_in == 0 ? 1 : 0;
    }
    const Word maximum = low_mask(is_signed(type_) ? bits_ - 1 : bits_);
    switch (line) {
      case 1: return promised(edge_bytes(noise));
      case 3: return maximum;
      case 5: return promised(~maximum);
      case 7: return std::min<Word>(modulus_ - 1, maximum);
      case 9: return promised(~Word{0});
      case 11: return promised(0x8080808080808080);
      case 13: return promised(0x7F7F7F7F7F7F7F7F);
      default: return uniform(noise);
    }
  }

  /// A line of signs times another, or times a line with one large odd number in each period, has a sum that is exact
  /// in any order. The first shows a lost term at any k, and the second a lost bit of the mantissa.
  [[nodiscard]] Word real(int line, int depth, Word noise) const {
    const int sum_bits = mantissa_bits(type_ == DType::float64 ? type_ : DType::float32);
    const auto laps = static_cast<Word>(std::max<int64_t>(ceil_div(k_, kDepthPeriod), 1));
    const Word large = std::min(low_mask(mantissa_bits(type_)), low_mask(sum_bits) / laps);
    const Word odd = (large - noise % (large / 4 + 1) - 1) | 1;
    switch (line) {
      case 0: return word_of_real(noise % 2 == 0 ? 1 : -1, type_);
      case 1: return word_of_real(depth == 0 && large > 0 ? odd : 0, type_);
      case 3: return word_of_real(depth == (k_ - 1) % kDepthPeriod && large > 0 ? odd : 0, type_);
      default: return uniform(noise);
    }
  }

  DType type_;
  int bits_;
  uint64_t modulus_;
  int64_t k_;
};

/// A float is poisoned with NaN. An integer has no such value, but cannot equal the poison of both trials.
std::array<FixtureTables::Trial, 2> blank_trials(const MatmulKind& kind, uint64_t modulus) {
  if (!is_integer(kind.c)) {
    // Factors that float32 holds and a 16-bit type does not, and that let few results overflow float16.
    return {{{{.real = 1}, {.real = 0}, 0xFF}, {{.real = -1234567 * 0x1p-20}, {.real = 7654321 * 0x1p-20}, 0xFF}}};
  }
  if (kind.wide) return {{{{1}, {0}, 0xA5}, {{1}, {0}, 0x5A}}};
  if (kind.c == DType::boolean) return {{{{1}, {0}, 0xA5}, {{1}, {1}, 0x5A}}};
  const auto factor = [&](Word odd) -> kernels::Factor {
    return {modulus == 0 ? odd : std::max<Word>(odd % modulus, 2) % modulus};
  };
  return {{{{1}, {0}, 0xA5}, {factor(0xD6E8FEB86659FD93), factor(0xA0761D6478BD642F), 0x5A}}};
}

void add_expected(FixtureTables& tables, const MatmulKind& kind, const Shape& shape) {
  const auto line = [](const std::vector<Word>& words, int64_t index) {
    return std::span(words).subspan(index * kDepthPeriod, kDepthPeriod);
  };
  const auto used = [&](int64_t extent, int64_t period) { return shape.batch > 1 ? period : std::min(extent, period); };

  for (auto& trial : tables.trials) trial.c.resize(std::size_t{kRowPeriod} * kColPeriod);
  if (kind.wide) tables.high.resize(std::size_t{kRowPeriod} * kColPeriod);
  for (int64_t row = 0; row < used(shape.m, kRowPeriod); ++row) {
    for (int64_t col = 0; col < used(shape.n, kColPeriod); ++col) {
      const Reference reference(kind, tables.modulus_at(kind, row, col), shape.k);
      const Reference::Sum sum = reference.sum(line(tables.a, row), line(tables.b, col));
      if (kind.wide) tables.high[row * kColPeriod + col] = reference.high_half(sum);
      for (auto& trial : tables.trials) {
        trial.c[row * kColPeriod + col] = reference.element(sum, trial.alpha, trial.beta, tables.addend[col]);
      }
    }
  }
}

}  // namespace

FixtureTables make_tables(const MatmulKind& kind, const Shape& shape) {
  Random random;
  // The longest of several moduli may be a power of two that has one bit more than C has room for.
  const int room_bits = value_bits(kind.c);
  FixtureTables tables{kind.modulus_bits > room_bits ? Word{1} << room_bits : modulus_of_length(kind.modulus_bits)};
  tables.a = Values(kind.a, kind.a_bits, tables.modulus, shape.k).lines(kRowPeriod, random);
  tables.b = Values(kind.b, kind.b_bits, tables.modulus, shape.k).lines(kColPeriod, random);
  const Values addend(kind.c, size_bits(kind.c), tables.modulus, shape.k);
  for (int col = 0; col < kColPeriod; ++col) tables.addend.push_back(addend.uniform(random.next()));
  tables.trials = blank_trials(kind, tables.modulus);
  add_expected(tables, kind, shape);
  return tables;
}

}  // namespace tuned::internal::matmul
