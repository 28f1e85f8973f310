#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "multiply/fields.hpp"
#include "multiply/fixture.hpp"
#include "multiply/strategies.hpp"

namespace tuned::internal::multiply {
namespace {

std::string_view fastest_unit(const MultiplyKind& kind) {
  if (!is_integer(kind.type)) return kind.type == DType::float64 ? unit::kFloat64 : unit::kFloat32;
  if (size_bits(kind.type) == 64) return kind.result == Result::low ? unit::kInt64 : unit::kInt64High;
  return size_bits(kind.type) == 32 && kind.result != Result::low ? unit::kInt32Wide : unit::kInt32;
}

/// What is moved for each element of the result. An array that is repeated comes from the cache.
int element_traffic_bytes(const MultiplyKind& kind) {
  int bytes = size_bytes(kind.type) * (kind.outputs() + (kind.is_nested() ? 0 : 2));
  for (const auto& [type, spread] : kind.terms) {
    if (spread == Spread::full || spread == Spread::strided) bytes += size_bytes(type);
  }
  return bytes;
}

bool holds(DType type, DType other) {
  if (is_signed(type) == is_signed(other)) return size_bytes(type) >= size_bytes(other);
  return is_signed(type) && size_bytes(type) > size_bytes(other);
}

class Multiply final : public Operation {
 public:
  [[nodiscard]] std::string_view name() const override { return "multiply"; }

  [[nodiscard]] std::span<const Strategy* const> strategies() const override {
    static const std::array table{&native_strategy(), &double_fma_strategy(), &cpu_strategy()};
    return table;
  }

  [[nodiscard]] Variant fallback(const Problem& /*problem*/, const DeviceInfo& device) const override {
    return device.is_gpu() ? native_fallback() : cpu_fallback();
  }

  [[nodiscard]] std::span<const std::string_view> extent_names() const override {
    static constexpr std::string_view kNames[] = {"count"};
    return kNames;
  }

  [[nodiscard]] Fields describe(const Kind& kind) const override { return describe_kind(kind.as<MultiplyKind>()); }
  [[nodiscard]] Problem parse(const Fields& fields) const override { return parse_fields(fields); }

  [[nodiscard]] Label label(const Problem& problem) const override {
    Label label{std::string(name_of(kind_of(problem).type)), std::to_string(count_of(problem)), {}};
    for (const auto& [key, value] : describe(problem.kind)) {
      if (key != "dtype") append_item(label.details, fmt::format("{}={}", key, value), " ");
    }
    return label;
  }

  [[nodiscard]] std::vector<Problem> common_problems(const DeviceInfo& device) const override {
    using enum DType;
    constexpr MultiplyKind kCommon[] = {
        {int32}, {int64}, {float16}, {float32}, {float64}, {uint64, Result::both}, {uint32, Result::remainder, 31}};
    std::vector<Problem> problems;
    for (const MultiplyKind& kind : kCommon)
      problems.push_back(make_problem(kind, device.is_gpu() ? 1 << 25 : 1 << 20));
    return problems;
  }

  [[nodiscard]] Work work(const Problem& problem) const override {
    const MultiplyKind kind = kind_of(problem);
    const auto count = static_cast<double>(count_of(problem));
    return {.bytes = count * element_traffic_bytes(kind), .operations = 2 * count, .unit = fastest_unit(kind)};
  }

  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem& problem, Device& device, Stream stream,
                                                      const Linker& link) const override {
    return (kind_of(problem).is_nested() ? make_nest_fixture : multiply::make_fixture)(problem, device, stream, link);
  }
};

}  // namespace

const Operation& operation() {
  // Never destroyed, so that calls work while the program exits.
  static const auto* const multiply = new Multiply;
  return *multiply;
}

MultiplyKind make_kind(DType type, Result result, uint64_t modulus, bool shifted) {
  const bool has_digits = is_integer(type) && type != DType::boolean;
  if (result != Result::low && !has_digits) {
    fail(ErrorCode::unsupported, "the halves of a product are for integers, not {}", name_of(type));
  }
  if (modulus == 0) return {type, result, 0, shifted};
  if (!has_digits)
    fail(ErrorCode::invalid_argument, "modulus is {}, but is for integers, not {}", modulus, name_of(type));
  if (result != Result::low) fail(ErrorCode::invalid_argument, "modulus is {}, but a wide product takes none", modulus);
  const int bits = std::max(static_cast<int>(std::bit_width(modulus - 1)), 1);
  if (bits > value_bits(type)) {
    fail(ErrorCode::invalid_argument, "the remainders of the modulus {} do not fit the type: {} allows at most 2^{}",
         modulus, name_of(type), value_bits(type));
  }
  return {type, Result::remainder, static_cast<std::uint8_t>(bits), shifted};
}

int MultiplyKind::widest_bytes() const {
  int bytes = size_bytes(type);
  for (const Term& term : terms) {
    if (term.spread != Spread::none && term.spread != Spread::number) bytes = std::max(bytes, size_bytes(term.type));
  }
  return bytes;
}

void check_terms(const MultiplyKind& kind) {
  if (kind.result == Result::high)
    fail(ErrorCode::unsupported, "the high halves alone are for dense arrays of one type");
  if (kind.result == Result::both && kind.terms[Nest::kAddend].spread != Spread::none) {
    fail(ErrorCode::invalid_argument, "a wide product takes no addend");
  }
  for (int index = 0; index < Nest::kTerms; ++index) {
    const auto [type, spread] = kind.terms.at(index);
    if (spread == Spread::none || type == kind.type) continue;
    if (kind.type == DType::boolean) {
      fail(ErrorCode::unsupported, "{} is {}, but the terms of a bool result must be bool too", kTermNames.at(index),
           name_of(type));
    }
    if (!is_integer(type) || !is_integer(kind.type)) {
      fail(ErrorCode::unsupported, "{} is {}, but the result is {}: they must be all integers or all of one float type",
           kTermNames.at(index), name_of(type), name_of(kind.type));
    }
    if (kind.result == Result::both && !holds(kind.type, type)) {
      fail(ErrorCode::unsupported, "{} is {}, but the halves of a wide product are {}, which must hold its factors",
           kTermNames.at(index), name_of(type), name_of(kind.type));
    }
  }
}

Problem make_problem(const MultiplyKind& kind, int64_t count) {
  constexpr int64_t kLeastCount = 4096;
  constexpr int64_t kMostBytes = 256 << 20;
  const auto clamped = static_cast<uint64_t>(std::clamp(count, kLeastCount, kMostBytes / kind.widest_bytes()));
  return {&operation(), Kind::of(kind), {static_cast<int64_t>(std::bit_ceil(clamped)), 1, 1, 1}};
}

}  // namespace tuned::internal::multiply
