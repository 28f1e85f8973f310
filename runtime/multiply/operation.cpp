#include <algorithm>
#include <array>
#include <bit>

#include "base/error.hpp"
#include "base/text.hpp"
#include "core/fields.hpp"
#include "multiply/fixture.hpp"
#include "multiply/strategies.hpp"

namespace tuned::internal::multiply {
namespace {

constexpr std::string_view kKeys[] = {"dtype", "count", "shape", "halves", "modulus", "modulus_bits", "access"};
// The first word of each list is its default, and the order of the halves is that of Result.
constexpr std::string_view kHalves[] = {"low", "high", "both"};
constexpr std::string_view kAccesses[] = {"aligned", "shifted"};

uint64_t find_modulus(const Fields& fields) {
  refuse_both(fields, "modulus", "modulus_bits");
  if (const auto text = find_text(fields, "modulus")) return parse_number("modulus", *text, 0, ~uint64_t{0});
  const auto bits = find_text(fields, "modulus_bits");
  return bits ? kernels::low_mask(static_cast<int>(parse_number("modulus_bits", *bits, 1, 64))) : 0;
}

int64_t find_count(const Fields& fields) {
  refuse_both(fields, "count", "shape");
  const std::string_view key = fields.contains("shape") ? "shape" : "count";
  const auto text = find_text(fields, key);
  if (!text) fail(ErrorCode::invalid_argument, "'count' is missing");
  return parse_extent(key, *text, 1);
}

std::string_view fastest_unit(const MultiplyKind& kind) {
  if (!is_integer(kind.type)) return kind.type == DType::float64 ? unit::kFloat64 : unit::kFloat32;
  if (size_bits(kind.type) == 64) return kind.result == Result::low ? unit::kInt64 : unit::kInt64High;
  return size_bits(kind.type) == 32 && kind.result != Result::low ? unit::kInt32Wide : unit::kInt32;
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

  [[nodiscard]] Fields describe(const Kind& given) const override {
    const auto kind = given.as<MultiplyKind>();
    Fields fields{{"dtype", std::string(name_of(kind.type))}};
    if (kind.result == Result::remainder) {
      fields["modulus_bits"] = std::to_string(kind.modulus_bits);
    } else if (kind.result != Result::low) {
      fields["halves"] = kHalves[static_cast<std::size_t>(kind.result)];
    }
    if (kind.shifted) fields["access"] = kAccesses[1];
    return fields;
  }

  [[nodiscard]] Problem parse(const Fields& fields) const override {
    refuse_other_keys(fields, name(), kKeys);
    const auto type = find_text(fields, "dtype");
    if (!type) fail(ErrorCode::invalid_argument, "'dtype' is missing");
    const auto result = static_cast<Result>(find_word(fields, "halves", kHalves).value_or(0));
    const bool shifted = find_word(fields, "access", kAccesses).value_or(0) != 0;
    return make_problem(make_kind(parse_type("dtype", *type), result, find_modulus(fields), shifted),
                        find_count(fields));
  }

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
    return {.bytes = count * size_bytes(kind.type) * (2 + kind.outputs()),
            .operations = 2 * count,
            .unit = fastest_unit(kind)};
  }

  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem& problem, Device& device, Stream stream,
                                                      const Linker& link) const override {
    return multiply::make_fixture(problem, device, stream, link);
  }
};

}  // namespace

const Operation& operation() {
  // Never destroyed, so that calls work while the program exits.
  static const auto* const multiply = new Multiply;
  return *multiply;
}

MultiplyKind make_kind(DType type, Result result, uint64_t modulus, bool shifted) {
  if (result != Result::low && !is_integer(type)) {
    fail(ErrorCode::unsupported, "the halves of a product are for integers, not {}", name_of(type));
  }
  if (modulus == 0) return {type, result, 0, shifted};
  if (!is_integer(type))
    fail(ErrorCode::invalid_argument, "modulus is {}, but is for integers, not {}", modulus, name_of(type));
  if (result != Result::low) fail(ErrorCode::invalid_argument, "modulus is {}, but a wide product takes none", modulus);
  const int bits = std::max(static_cast<int>(std::bit_width(modulus - 1)), 1);
  const int value_bits = size_bits(type) - (is_signed(type) ? 1 : 0);
  if (bits > value_bits) {
    fail(ErrorCode::invalid_argument, "the remainders of the modulus {} do not fit the type: {} allows at most 2^{}",
         modulus, name_of(type), value_bits);
  }
  return {type, Result::remainder, static_cast<std::uint8_t>(bits), shifted};
}

Problem make_problem(const MultiplyKind& kind, int64_t count) {
  constexpr int64_t kLeastCount = 4096;
  constexpr int64_t kMostBytes = 256 << 20;
  const auto clamped = static_cast<uint64_t>(std::clamp(count, kLeastCount, kMostBytes / size_bytes(kind.type)));
  return {&operation(), Kind::of(kind), {static_cast<int64_t>(std::bit_ceil(clamped)), 1, 1, 1}};
}

}  // namespace tuned::internal::multiply
