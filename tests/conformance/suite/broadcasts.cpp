// Element-wise products of arrays with any shapes, strides and types, against multiply/reference.hpp.
#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>
#include <numeric>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "check/values.hpp"
#include "conformance/suite/target.hpp"
#include "core/problem_text.hpp"
#include "multiply/reference.hpp"
#include "support/random.hpp"
#include "support/runner.hpp"

namespace tuned::testing {
namespace {

using enum DType;
using internal::multiply::MultiplyKind;
using internal::multiply::Nest;
using internal::multiply::Result;
using internal::multiply::Spread;
using Axes = std::vector<int64_t>;

/// An array over a result, with the bytes of its whole allocation. The last axis is the innermost.
struct SpreadArray {
  SpreadArray(DType element, Spread spread, const Axes& result, bool aligned, Random& random)
      : type(element), shape(result), strides(result.size()) {
    const int size = size_bytes(type);
    int64_t span = spread == Spread::strided ? 2 : 1;
    for (std::size_t axis = shape.size(); axis-- > 0;) {
      const bool is_inner = axis + 1 == shape.size();
      const bool repeats = spread == Spread::row ? axis == 0 : spread == Spread::column && (is_inner || axis % 3 == 1);
      if (repeats || spread == Spread::number) shape[axis] = 1;
      strides[axis] = !is_inner && random.one_in(4) ? -span : span;
      if (strides[axis] < 0) origin += span * (shape[axis] - 1);
      span = aligned ? internal::round_up(span * shape[axis], 16) : span * shape[axis] + random.between(0, 2);
    }
    const int64_t lead = aligned ? 0 : random.between(1, 9);
    origin += lead;
    bytes.resize((lead + span) * size);
    for (int64_t at = 0; at < lead + span; ++at) {
      uint64_t bits = random.one_in(3) ? internal::edge_bytes(random.word()) : random.word();
      if (!is_integer(type)) bits &= ~(uint64_t{1} << (8 * size - 2));  // no NaN, whose bits are the device's own
      if (type == boolean) bits %= 2;
      std::memcpy(&bytes[at * size], &bits, size);
    }
  }

  [[nodiscard]] int64_t offset_bytes(const Axes& index) const {
    int64_t at = origin;
    for (std::size_t axis = 0; axis < shape.size(); ++axis) at += index[axis] % shape[axis] * strides[axis];
    return at * size_bytes(type);
  }
  [[nodiscard]] uint64_t get(const Axes& index) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &bytes[offset_bytes(index)], size_bytes(type));
    return bits;
  }
  void set(const Axes& index, uint64_t bits) { std::memcpy(&bytes[offset_bytes(index)], &bits, size_bytes(type)); }

  [[nodiscard]] tuned_array in(const Buffer<uint8_t>& buffer) const {
    return {sizeof(tuned_array),
            static_cast<int32_t>(type),
            buffer.data() + origin * size_bytes(type),
            std::ssize(shape),
            shape.data(),
            strides.data()};
  }
  [[nodiscard]] tuned_array as_number() const {
    const uint64_t bits = internal::extended(get(Axes(shape.size())), size_bits(type), is_signed(type));
    return (is_signed(type) ? Term(static_cast<int64_t>(bits)) : Term(bits)).raw();
  }

  DType type;
  Axes shape;
  Axes strides;
  int64_t origin = 0;
  std::vector<uint8_t> bytes;
};

template <class Visit>
void for_each_index(const Axes& shape, const Visit& visit) {
  Axes index(shape.size());
  for (int64_t left = std::reduce(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); left > 0; --left) {
    visit(index);
    for (std::size_t axis = shape.size(); axis-- > 0 && ++index[axis] == shape[axis];) index[axis] = 0;
  }
}

/// Of every length, with the longest that the kind allows among them.
SpreadArray draw_moduli(const MultiplyKind& kind, const Axes& shape, Random& random, Moduli::Values& values) {
  SpreadArray moduli(uint64, kind.moduli == Spread::none ? Spread::number : kind.moduli, shape, true, random);
  const uint64_t most = kind.modulus_bits == 64 ? ~uint64_t{0} : uint64_t{1} << kind.modulus_bits;
  for_each_index(moduli.shape, [&](const Axes& index) {
    const uint64_t shorter = std::max<uint64_t>(random.word() % most >> random.between(0, kind.modulus_bits) % 64, 1);
    values.push_back(values.empty() ? most - random.between(0, 1) : random.pick({shorter, most - 1, most / 2 + 1}));
    moduli.set(index, values.back());
  });
  return moduli;
}

bool multiplies_rightly(const MultiplyKind& kind, const Axes& shape, const std::string& variant, Random& random) {
  const bool aligned = random.one_in(2);
  std::vector<SpreadArray> arrays;
  arrays.reserve(Nest::kTerms + 2);
  for (const auto& [type, spread] : kind.terms) {
    arrays.emplace_back(spread != Spread::none ? type : kind.type, spread, shape, aligned, random);
  }
  for (int half = 0; half < 2; ++half) arrays.emplace_back(kind.type, kind.out, shape, aligned, random);
  const bool in_place = kind.terms[0].type == kind.type && kind.terms[0].spread == kind.out && random.one_in(2);
  const std::array<int, 2> outputs{in_place ? 0 : 3, 4};
  Moduli::Values values;
  const SpreadArray moduli = draw_moduli(kind, shape, random, values);

  std::vector<Buffer<uint8_t>> buffers;
  std::vector<tuned_array> given;
  for (std::size_t at = 0; at < arrays.size(); ++at) {
    const Buffer<uint8_t>& buffer = buffers.emplace_back(target().device, arrays[at].bytes);
    given.push_back(at < 3 && kind.terms.at(at).spread == Spread::number ? arrays[at].as_number()
                                                                         : arrays[at].in(buffer));
  }
  MultiplyOptions options{.variant = variant};
  if (kind.result == Result::remainder) options.modulus = values[0];
  if (kind.moduli != Spread::none) options.modulus = Moduli(values, moduli.shape);
  tuned_multiply_options raw = options.raw();
  if (kind.terms[Nest::kAddend].spread != Spread::none) raw.addend = &given[Nest::kAddend];
  detail::check(tuned_multiply_arrays(shared_runtime().raw(), given.data(), &given[1], &given[outputs[0]],
                                      kind.outputs() == 2 ? &given[outputs[1]] : nullptr, &raw));

  for_each_index(shape, [&](const Axes& index) {
    const auto [first, second] = internal::multiply::reference_element(
        kind, moduli.get(index), {arrays[0].get(index), arrays[1].get(index), arrays[2].get(index)});
    arrays[outputs[0]].set(index, first);
    if (kind.outputs() == 2) arrays[outputs[1]].set(index, second);
  });
  return std::ranges::equal(arrays, buffers, {}, &SpreadArray::bytes, [](const auto& each) { return each.download(); });
}

MultiplyKind nest_kind(DType type, Result result, std::array<internal::multiply::Term, 3> terms,
                       Spread moduli = Spread::none, Spread out = Spread::full) {
  const int bits = result == Result::remainder ? size_bits(type) - (is_signed(type) ? 1 : 0) : 1;
  return {type, result, static_cast<uint8_t>(bits), false, internal::multiply::Rows::wide, terms, moduli, out};
}

MultiplyKind random_kind(Random& random) {
  using enum Spread;
  const auto type = static_cast<DType>(random.between(TUNED_INT8, TUNED_FLOAT64));
  const Result result = is_integer(type) ? random.pick({Result::low, Result::remainder, Result::both}) : Result::low;
  const auto term = [&]() -> internal::multiply::Term {
    if (!is_integer(type)) return {type, random.pick({full, row, column, strided})};
    const bool is_same = result == Result::both || random.one_in(2);
    return {is_same ? type : random.pick(internal::kIntegerTypes), random.pick({full, row, column, number, strided})};
  };
  const bool adds = result != Result::both && random.one_in(2);
  return nest_kind(type, result, {term(), term(), adds ? term() : internal::multiply::Term{}},
                   result == Result::remainder ? random.pick({none, full, row, column}) : none,
                   random.pick({full, full, strided}));
}

std::string fault_of_kind(const MultiplyKind& kind, bool double_fma, Random random) {
  const int vector_bytes = random.pick({8, 16, kind.widest_bytes() == 8 ? 32 : 16});
  const int loads = random.pick({1, 2, 4});
  for (const Axes& shape : std::vector<Axes>{
           {3, 2}, {5, 64}, {2, 3, 37}, {700, 3}, {2, 4099}, {3, 2, 2, 16}, {2, 2, 3, 2, 2, 2, 2, 2, 5}}) {
    const std::string variant =
        target().info.is_gpu()
            ? fmt::format("{}{{threads=128,vector_bytes={},loads={},grid_stride={}}}",
                          double_fma ? "double_fma" : "native", vector_bytes, loads, random.pick({1, 8}))
            : fmt::format("cpu{{block_kib=16,double_fma={}}}", double_fma ? 1 : 0);
    try {
      if (!multiplies_rightly(kind, shape, variant, random))
        return fmt::format("{}, rows of {}", variant, shape.back());
    } catch (const Error& error) {
      return variant + ": " + error.what();
    }
  }
  return "";
}

TEST_CASE("multiply: broadcasts, numbers, mixed types, addends and several moduli") {
  using enum Spread;
  Random random(test_seed());
  std::vector<MultiplyKind> kinds{
      nest_kind(int64, Result::remainder, {{{int64, full}, {int32, row}, {int64, full}}}, column),
      nest_kind(uint64, Result::remainder, {{{uint64, full}, {uint64, column}, {int64, number}}}, row),
      nest_kind(uint8, Result::remainder, {{{int64, strided}, {uint8, row}, {int8, full}}}, full, strided),
      nest_kind(int8, Result::low, {{{int8, full}, {int8, row}, {int8, none}}}),
      nest_kind(boolean, Result::low, {{{boolean, full}, {boolean, column}, {boolean, row}}}),
      nest_kind(boolean, Result::low, {{{boolean, full}, {boolean, full}, {boolean, none}}}),
      nest_kind(int32, Result::both, {{{int16, full}, {int32, number}, {int32, none}}}),
      nest_kind(float32, Result::low, {{{float32, full}, {float32, column}, {float32, row}}}),
      nest_kind(float16, Result::low, {{{float16, full}, {float16, row}, {float16, full}}})};
  kinds[0].modulus_bits = 50;  // for double FMA
  const int drawn = test_series(!target().effort.thorough ? 0 : target().info.is_gpu() ? 24 : 300);
  for (int draw = 0; draw < drawn; ++draw) kinds.push_back(random_kind(random));

  const bool has_fma = target().info.is_gpu() || target().info.architecture == "avx2";
  std::vector<std::string> faults(kinds.size());
  const uint64_t seed = random.word();
  internal::run_in_parallel(kinds.size(), [&](std::size_t job) {
    faults[job] = fault_of_kind(kinds[job], job == 0 && has_fma, Random(seed + job));
  });
  for (std::size_t job = 0; job < kinds.size(); ++job) {
    CHECK_MESSAGE(faults[job].empty(), kind_text(make_problem(kinds[job], 1)), ": ", faults[job]);
  }
}

TEST_CASE("multiply: an input that the output would overwrite is read first") {
  Buffer<int32_t> x(target().device, std::vector<int32_t>{2, 3, 4, 5, 6, 7});
  shared_runtime().multiply(array(x.data(), {3, 2}), array(x.data(), {2}), array(x.data(), {3, 2}));
  CHECK(x.download() == std::vector{4, 9, 8, 15, 12, 21});
  shared_runtime().multiply(array(x.data() + 5, {6}, {-1}), 1, array(x.data(), {6}));
  CHECK(x.download() == std::vector{21, 12, 15, 8, 9, 4});
}

TEST_CASE("multiply: a search checks and times a broadcast, and its record serves the call") {
  if (!target().effort.thorough) return;
  const Runtime runtime({.database = ":memory:", .mode = Mode::strict});
  runtime.calibrate(R"([{"op": "multiply", "dtype": "uint64", "count": 4096, "y": "row", "y_dtype": "int32",
                         "addend": "number", "moduli": "column", "modulus_bits": 3}])",
                    {.device = target().device});
  Buffer<uint64_t> x(target().device, std::vector<uint64_t>(128, 3));
  const Buffer<int32_t> y(target().device, std::vector<int32_t>(64, -1));
  runtime.multiply(array(x.data(), {2, 64}), array(y.data(), {64}), array(x.data(), {2, 64}),
                   {.modulus = Moduli::per_row({7, 5}), .addend = 1});
  CHECK((x.download()[63] == 5 && x.download()[64] == 3));
}

}  // namespace
}  // namespace tuned::testing
