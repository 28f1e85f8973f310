#include "matmul/operation.hpp"

#include <array>
#include <tuple>

#include "matmul/check/fixture.hpp"
#include "matmul/fields.hpp"
#include "matmul/problem.hpp"
#include "matmul/shared/cost.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

struct CommonProblem {
  const char* dtype;
  const char* shape;
};

constexpr CommonProblem kCommonOnGpus[] = {
    {"int32", "256x256x256"},    {"int32", "1024x1024x1024"},   {"int32", "4096x4096x4096"},
    {"int64", "256x256x256"},    {"int64", "1024x1024x1024"},   {"int64", "4096x4096x4096"},
    {"float32", "256x256x256"},  {"float32", "1024x1024x1024"}, {"float32", "4096x4096x4096"},
    {"float64", "256x256x256"},  {"float64", "1024x1024x1024"}, {"float64", "4096x4096x4096"},
    {"int32", "16384x1x16384"},  {"int32", "16384x16x16384"},   {"int8->int32", "4096x4096x4096"},
    {"int16", "4096x4096x4096"}, {"float16", "4096x4096x4096"}, {"bfloat16", "4096x4096x4096"},
};

constexpr CommonProblem kCommonOnCpus[] = {
    {"int32", "256x256x256"},
    {"int64", "256x256x256"},
    {"float32", "256x256x256"},
    {"float64", "256x256x256"},
};

std::string_view fastest_unit(const MatmulKind& kind) {
  if (is_integer(kind.a)) return unit::kInt8Tensor;
  if (kind.a == DType::float64) return unit::kFloat64Tensor;
  if (kind.a != DType::float32) return unit::kFloat16Tensor;
  return kind.precision == Precision::tf32 ? unit::kTf32Tensor : unit::kFloat32;
}

class Matmul final : public Operation {
 public:
  [[nodiscard]] std::string_view name() const override { return "matmul"; }

  [[nodiscard]] std::span<const Strategy* const> strategies() const override {
    static const auto table = std::apply([](auto... get) { return std::array{&get()...}; }, kStrategies);
    return table;
  }

  [[nodiscard]] Variant fallback(const Problem& /*problem*/, const DeviceInfo& device) const override {
    return device.is_gpu() ? native_fallback() : cpu_fallback();
  }

  /// With alpha = 0 or k = 0 only the addend is scaled; and a temporary is copied back without any modulus.
  [[nodiscard]] std::vector<Problem> companions(const Problem& problem) const override {
    const MatmulKind kind = kind_of(problem);
    const auto bits = static_cast<std::uint8_t>(size_bits(kind.c));
    const Extents extents{1, 1, 0, 1};
    MatmulKind scaling{kind.c, kind.c, kind.c, bits, bits, kind.c_bits, kind.modulus_bits};
    scaling.ring_axes = kind.ring_axes;
    scaling.wide = kind.wide;
    // Moduli vary only along an axis that has several places.
    return {
        {this, Kind::of(scaling), kind.has_rings() ? Extents{2, 2, 0, 2} : extents},
        {this, Kind::of(MatmulKind{kind.c, kind.c, kind.c, bits, bits, static_cast<std::uint8_t>(sum_bits(kind.c))}),
         extents}};
  }

  [[nodiscard]] bool is_exact(const Problem& problem) const override { return is_integer(kind_of(problem).c); }

  [[nodiscard]] std::span<const std::string_view> extent_names() const override {
    static constexpr std::string_view kNames[] = {"m", "n", "k", "batch"};
    return kNames;
  }

  [[nodiscard]] Fields describe(const Kind& kind) const override { return describe_kind(kind.as<MatmulKind>()); }
  [[nodiscard]] Problem parse(const Fields& fields) const override { return parse_fields(fields); }
  [[nodiscard]] Label label(const Problem& problem) const override { return label_of(problem); }

  [[nodiscard]] std::vector<Problem> common_problems(const DeviceInfo& device) const override {
    using Table = std::span<const CommonProblem>;
    std::vector<Problem> problems;
    for (const auto& [dtype, shape] : device.is_gpu() ? Table(kCommonOnGpus) : Table(kCommonOnCpus)) {
      problems.push_back(parse({{"dtype", dtype}, {"shape", shape}}));
    }
    return problems;
  }

  [[nodiscard]] Work work(const Problem& problem) const override {
    const MatmulKind kind = kind_of(problem);
    const Shape shape = shape_of(problem);
    return {.bytes = operand_bytes(kind, shape),
            .operations = product_of(2, elements_of_c(shape), shape.k),
            .unit = fastest_unit(kind)};
  }

  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem& problem, Device& device, Stream stream,
                                                      const Linker& link) const override {
    return matmul::make_fixture(problem, device, stream, link);
  }
  [[nodiscard]] FixtureMaker fixture_maker(const Problem& problem) const override {
    return matmul::fixture_maker(problem);
  }
};

}  // namespace

const Operation& operation() {
  // Never destroyed, so that calls work while the program exits.
  static const auto* const matmul = new Matmul;
  return *matmul;
}

}  // namespace tuned::internal::matmul
