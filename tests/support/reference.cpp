#include "support/reference.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>

namespace tuned::testing {
namespace {

/// A sum of 128-bit terms in 192 bits, which no count below 2^64 overflows.
class WideSum {
 public:
  void add(Uint128 term) {
    low_ += term;
    high_ += low_ < term ? 1 : 0;
  }

  /// Long division, for a modulus up to 2^64.
  [[nodiscard]] Uint128 remainder(Uint128 modulus) const {
    Uint128 rest = 0;
    for (const uint64_t digit : {high_, static_cast<uint64_t>(low_ >> 64), static_cast<uint64_t>(low_)}) {
      rest = (rest << 64 | digit) % modulus;
    }
    return rest;
  }

 private:
  uint64_t high_ = 0;
  Uint128 low_ = 0;
};

/// Every integer result is a remainder: wrapping is a modulus of 2^bits.
class Integers {
 public:
  using Element = Int128;
  using Product = Uint128;

  explicit Integers(const Case& call)
      : modulus_(modulus_of(call.arithmetic)), alpha_(reduce(call.alpha)), beta_(reduce(call.beta)) {}

  static Element read(const Image& matrix, Position at) { return matrix.integer(at); }

  [[nodiscard]] Product scaled_dot(const std::vector<Element>& row, const std::vector<Element>& col) const {
    WideSum positive;
    WideSum negative;
    for (std::size_t index = 0; index < row.size(); ++index) {
      WideSum& sum = (row[index] < 0) == (col[index] < 0) ? positive : negative;
      sum.add(Uint128{magnitude(row[index])} * magnitude(col[index]));
    }
    return (positive.remainder(modulus_) + modulus_ - negative.remainder(modulus_)) % modulus_ * alpha_ % modulus_;
  }

  /// The right value as text, if the result differs.
  [[nodiscard]] std::optional<std::string> correct(Element result, DType type, Product product, Element addend) const {
    if (addend != 0) product = (product + reduce(addend) * beta_) % modulus_;
    const Int128 right = wrapped_value(static_cast<uint64_t>(product), type, 0);
    return result == right ? std::nullopt : std::optional(text(right));
  }

  static std::string text(Element value) {
    return fmt::format("{} ({:#x})", decimal(value), static_cast<uint64_t>(value));
  }

 private:
  static Uint128 modulus_of(const Arithmetic& arithmetic) {
    if (arithmetic.modulus != 0) return arithmetic.modulus;
    return Uint128{1} << (arithmetic.c_bits != 0 ? arithmetic.c_bits : size_bits(arithmetic.c));
  }

  static uint64_t magnitude(Int128 value) { return static_cast<uint64_t>(value < 0 ? -value : value); }

  [[nodiscard]] Uint128 reduce(Int128 value) const {
    const Uint128 rest = magnitude(value) % modulus_;
    return value < 0 && rest != 0 ? modulus_ - rest : rest;
  }

  Uint128 modulus_;
  Uint128 alpha_;
  Uint128 beta_;
};

/// In any order, k products and their sum, alpha and the addend put at most k + 3 roundings on a term. Each is at most
/// an epsilon, where tensor cores truncate, or else the least subnormal; one more covers the reference's own rounding.
/// NaN and the infinities propagate alike in any order, for as long as finite terms do not overflow.
class Floats {
 public:
  using Element = double;
  struct Product {
    long double value = 0;
    long double error = 0;  ///< the most that it may be off by
  };

  explicit Floats(const Case& call)
      : alpha_(real_factor(call.alpha)),
        beta_(real_factor(call.beta)),
        is_double_(call.arithmetic.a == DType::float64),
        cuts_inputs_(call.arithmetic.a == DType::float32 && call.arithmetic.precision == Precision::tf32),
        emulates_(size_bits(call.arithmetic.a) > 16 && call.arithmetic.precision == Precision::emulated),
        roundings_(static_cast<double>(call.a.cols + 4)) {}

  static Element read(const Image& matrix, Position at) { return matrix.real(at); }

  [[nodiscard]] Product scaled_dot(const std::vector<Element>& row, const std::vector<Element>& col) const {
    Product product;
    long double magnitude = 0;
    for (std::size_t index = 0; index < row.size(); ++index) {
      product.value += alpha_ * row[index] * col[index];
      magnitude += size_of(row[index]) * size_of(col[index]);
    }
    product.error = magnitude * (roundings_ * epsilon() + (cuts_inputs_ ? 0x1p-9L : 0)) + roundings_ * least();
    if (emulates_) {
      product.error += std::sqrt(row.size() * squares(row) * squares(col)) * (is_double_ ? 0x1p-56L : 0x1p-29L);
    }
    product.error *= std::abs(alpha_);
    return product;
  }

  [[nodiscard]] std::optional<std::string> correct(Element result, DType type, Product product, Element addend) const {
    const long double right = product.value + beta_ * addend;
    if (!std::isfinite(right)) {
      const bool is_same = std::isnan(right) ? std::isnan(result) : result == right;
      return is_same ? std::nullopt : std::optional(text(static_cast<double>(right)));
    }
    long double bound = product.error + 4 * (epsilon() * std::abs(beta_ * addend) + least());
    if (size_bits(type) == 16) {
      const bool is_half = type == DType::float16;
      if (is_half && std::isinf(result) && (result > 0 ? right : -right) + bound >= 65520) return std::nullopt;
      bound += std::ldexp(std::abs(right) + bound, -mantissa_bits(type)) + (is_half ? 0x1p-25L : 0x1p-134L);
    }
    if (std::abs(result - right) <= bound) return std::nullopt;
    return fmt::format("{} to within {:.3}", static_cast<double>(right), static_cast<double>(bound));
  }

  static std::string text(Element value) { return fmt::format("{}", value); }

 private:
  [[nodiscard]] long double epsilon() const { return is_double_ ? 0x1p-52L : 0x1p-23L; }
  [[nodiscard]] long double least() const { return is_double_ ? 0x1p-1074L : 0x1p-149L; }

  /// Cutting changes a subnormal input as much as it does the least normal one.
  [[nodiscard]] long double size_of(Element input) const {
    return cuts_inputs_ && input != 0 ? std::max(std::abs(input), 0x1p-126) : std::abs(input);
  }

  static long double squares(const std::vector<Element>& line) {
    long double sum = 0;
    for (const long double element : line) sum += element * element;
    return sum;
  }

  long double alpha_;
  long double beta_;
  bool is_double_;
  bool cuts_inputs_;
  bool emulates_;
  double roundings_;
};

/// The rows of A or the columns of B, equal ones kept once.
template <class Element>
struct Lines {
  /// NaN has no place in the order of values.
  struct ByBytes {
    bool operator()(const std::vector<Element>& x, const std::vector<Element>& y) const {
      return !x.empty() && std::memcmp(x.data(), y.data(), x.size() * sizeof(Element)) < 0;
    }
  };

  std::map<std::vector<Element>, std::size_t, ByBytes> numbers;  ///< counting from 0
  std::vector<std::size_t> number_at;

  template <class Read>
  Lines(int64_t count, int64_t length, const Read& read) {
    std::vector<Element> line(length);
    for (int64_t index = 0; index < count; ++index) {
      for (int64_t along = 0; along < length; ++along) line[along] = read(index, along);
      number_at.push_back(numbers.try_emplace(line, numbers.size()).first->second);
    }
  }
};

/// How many elements are wrong, and where: the shape of the damage often names the fault.
class Damage {
 public:
  void add(Position at, const std::string& found, const std::string& right) {
    if (count_++ == 0) {
      first_ = fmt::format("batch {}, row {}, col {} is {}, not {}", at.batch, at.row, at.col, found, right);
      least_ = at;
    }
    least_ = {least_.batch, std::min(least_.row, at.row), std::min(least_.col, at.col)};
    most_ = {at.batch, std::max(most_.row, at.row), std::max(most_.col, at.col)};
  }

  [[nodiscard]] std::optional<std::string> report(const Geometry& c) const {
    if (count_ == 0) return std::nullopt;
    return fmt::format("{} of {} elements are wrong, in batches {}..{}, rows {}..{}, cols {}..{}; first, {}", count_,
                       c.batch * c.rows * c.cols, least_.batch, most_.batch, least_.row, most_.row, least_.col,
                       most_.col, first_);
  }

 private:
  int64_t count_ = 0;
  std::string first_;
  Position least_;
  Position most_;
};

template <class Numbers>
void compare_batch(const Case& call, const Operands& before, const Image& result, int64_t batch, Damage& damage) {
  using Element = typename Numbers::Element;
  const Numbers numbers(call);
  const int64_t k = call.alpha == 0 ? 0 : call.a.cols;
  const Lines<Element> rows(call.c.rows, k,
                            [&](int64_t row, int64_t col) { return Numbers::read(before.a, {batch, row, col}); });
  const Lines<Element> cols(call.c.cols, k,
                            [&](int64_t col, int64_t row) { return Numbers::read(before.b, {batch, row, col}); });
  const std::size_t width = cols.numbers.size();
  std::vector<typename Numbers::Product> products(rows.numbers.size() * width);
  for (const auto& [row, row_number] : rows.numbers) {
    for (const auto& [col, col_number] : cols.numbers) {
      products[row_number * width + col_number] = numbers.scaled_dot(row, col);
    }
  }

  const Image& addends = before.addend ? *before.addend : before.c;
  for_each_position({call.c.rows, call.c.cols}, [&](Position at) {
    at.batch = batch;
    const Element found = Numbers::read(result, at);
    const Element addend = call.beta == 0 ? 0 : Numbers::read(addends, at);
    const auto& product = products[rows.number_at[at.row] * width + cols.number_at[at.col]];
    if (const auto right = numbers.correct(found, result.type(), product, addend)) {
      damage.add(at, Numbers::text(found), *right);
    }
  });
}

std::optional<std::string> find_stray_write(const Image& before, Image after) {
  for_each_position(before.geometry(), [&](Position at) {
    const int64_t offset = before.offset_bytes(at);
    std::memcpy(&after.bytes()[offset], &before.bytes()[offset], size_bytes(before.type()));
  });
  if (after.bytes() == before.bytes()) return std::nullopt;
  const auto changed = std::ranges::mismatch(before.bytes(), after.bytes()).in1 - before.bytes().begin();
  return fmt::format("a guard byte was written, {} bytes from the first element of c",
                     changed - before.offset_bytes({}));
}

}  // namespace

std::optional<std::string> find_fault(const Case& call, const Operands& before, const Image& result) {
  const auto compare = is_integer(call.arithmetic.c) ? compare_batch<Integers> : compare_batch<Floats>;
  Damage damage;
  for (int64_t batch = 0; batch < call.c.batch; ++batch) compare(call, before, result, batch, damage);
  if (auto report = damage.report(call.c)) return report;
  return find_stray_write(before.c, result);
}

}  // namespace tuned::testing
