// The reference, the judge of scratch outputs that rests on it, and the cpu strategy before that judge.
#include <doctest/doctest.h>
#include <pthread.h>

#include <bit>
#include <cmath>
#include <cstring>
#include <limits>
#include <random>
#include <utility>

#include "base/error.hpp"
#include "cpu/cpu.hpp"
#include "cpu/host.hpp"
#include "matmul/check/fixture.hpp"
#include "matmul/check/reference.hpp"
#include "matmul/cpu/pieces.hpp"
#include "matmul/strategies.hpp"

namespace tuned::internal::matmul {
namespace {

using enum DType;

MatmulKind kind_for(DType a, DType b, DType c, int modulus_bits = 0) {
  const auto bits = [](DType type) { return static_cast<uint8_t>(size_bits(type)); };
  return {a, b, c, bits(a), bits(b), bits(c), static_cast<uint8_t>(modulus_bits)};
}
MatmulKind kind_for(DType type, int modulus_bits = 0) { return kind_for(type, type, type, modulus_bits); }

Problem problem_for(const MatmulKind& kind, const Extents& extents) { return {nullptr, Kind::of(kind), extents}; }

std::unique_ptr<Fixture> fixture_for(const Problem& problem) {
  const auto link = [](Plan plan) { return Program(cpu::device(), std::move(plan), {}); };
  return make_fixture(problem, cpu::device(), nullptr, link);
}

/// This machine's kernels on three threads, or the portable ones on one.
DeviceInfo host_info(bool portable = false) {
  DeviceInfo info = cpu::device().info();
  info.processors = portable ? 1 : 3;
  if (portable) info.architecture = "portable";
  return info;
}

std::vector<Estimate> variants_for(const Problem& problem, const Config& pattern = {}) {
  return rank_variants({&cpu_strategy(), pattern}, problem, host_info());
}

void run(const Problem& problem, const Variant& variant, const void* arguments, bool portable = false) {
  const auto plan = variant.strategy->plan(problem, host_info(portable), variant.config, 0);
  REQUIRE((plan && plan->workspace_bytes == 0));
  Program(cpu::device(), *plan, {}).run({arguments}, nullptr);
}

std::string describe(const Problem& problem, const Variant& variant) {
  const MatmulKind kind = kind_of(problem);
  const auto& [m, n, k, batch] = problem.extents;
  return fmt::format("{}: {} of {}x{}x{}, {}:{} {}:{} {}:{}, modulus of {} bits", to_string(variant), batch, m, n, k,
                     name_of(kind.a), kind.a_bits, name_of(kind.b), kind.b_bits, name_of(kind.c), kind.c_bits,
                     kind.modulus_bits);
}

/// Each variant gets both trials, and this machine's kernels in one of them.
void check_variants(const Problem& problem, Config pattern = {}) {
  const auto fixture = fixture_for(problem);
  if (!cpu::has_avx512_vnni()) pattern.set("avx512", 0);
  const auto variants = variants_for(problem, pattern);
  REQUIRE_FALSE(variants.empty());
  for (int index = 0; index < std::ssize(variants); ++index) {
    for (int trial = 0; trial < fixture->trials(); ++trial) {
      run(problem, variants[index].variant, fixture->begin_trial(trial), (index + trial) % 2 == 1);
      CHECK_MESSAGE(fixture->judge_trial(trial).value_or("") == "", describe(problem, variants[index].variant));
    }
  }
}

TEST_CASE("the reference knows results that others got wrong") {
  const auto constant = [](const MatmulKind& kind, uint64_t modulus, int64_t k, Word a, Word b) {
    const Reference reference(kind, modulus, k);
    return reference.element(reference.sum(std::vector(7, a), std::vector(7, b)), {1}, {0}, 0).bits;
  };
  constexpr Word kTop = ~Word{0};
  CHECK(constant(kind_for(uint64), 0, 1, 4294967297, 4294967297) == 8589934593);
  CHECK(constant(kind_for(int64), 0, 513, kTop, kTop) == 513);
  CHECK(constant(kind_for(uint8, uint8, uint32), 0, 33026, 255, 255) == 2147515650);
  CHECK(constant(kind_for(int8), 0, 2, 100, 1) == 200);
  CHECK(constant(kind_for(uint64, 32), 4294967291, 3, 4294967290, 4294967290) == 3);
  CHECK(constant(kind_for(uint64, 64), kTop - 58, 1000, kTop, kTop) == 58 * 58 * 1000);
  CHECK(constant(kind_for(int64, 3), 7, 10, Word{1} << 63, 1) == 4);  // 2^63 is 1 modulo 7

  const Reference modulo_seven(kind_for(int8, 3), 7, 0);
  CHECK(modulo_seven.element({.residue = 5}, {2}, {3}, kTop).bits == 0);
}

/// A right output of trial 0, to be spoilt.
template <class C>
struct Solved {
  Solved(const MatmulKind& kind, const Extents& extents) : fixture(fixture_for(problem_for(kind, extents))) {
    const Problem problem = problem_for(kind, extents);
    const void* arguments = fixture->begin_trial(0);
    c = static_cast<const Arguments*>(arguments)->output.c;
    poison = *c.at<C>(0, 0, 0);
    run(problem, cpu_fallback(), arguments);
    REQUIRE_FALSE(fixture->judge_trial(0));
  }

  /// The verdict while one place holds change(what it held).
  template <class Change>
  std::string verdict(int64_t batch, int64_t row, int64_t col, const Change& change) {
    C& place = *c.at<C>(batch, row, col);
    const C before = std::exchange(place, change(place));
    std::string text = fixture->judge_trial(0).value_or("");
    place = before;
    return text;
  }

  std::unique_ptr<Fixture> fixture;
  View c{};
  C poison{};
};

TEST_CASE("the judge names a flipped top bit, an unwritten element, and touched padding and guards") {
  Solved<uint64_t> solved(kind_for(uint64), {70, 2101, 9, 2});
  const auto flip = [](uint64_t word) { return word ^ uint64_t{1} << 63; };
  const uint64_t right = *solved.c.at<uint64_t>(1, 69, 2100);
  CHECK(solved.verdict(1, 69, 2100, flip) ==
        fmt::format("C at batch 1, row 69, column 2100 is {}, and should be {}", flip(right), right));
  CHECK(solved.verdict(0, 62, 3, [&](uint64_t) { return solved.poison; }).find("never written") != std::string::npos);
  CHECK(solved.verdict(0, 4, 2101, flip) == "it wrote outside C: padding at batch 0, row 4, column 2101");
  CHECK(solved.verdict(0, 0, -1, flip) == "it wrote outside C: guard byte 1 before the start");
  CHECK(solved.verdict(2, 0, 511, flip) == "it wrote outside C: guard byte 4096 after the end");
}

TEST_CASE("the judge looks at every element, and between those of a strided output") {
  MatmulKind kind = kind_for(uint8);
  kind.access = Access::strided;
  Solved<uint8_t> solved(kind, {5, 7, 3, 2});
  REQUIRE(solved.c.col_stride == 2);
  solved.c.col_stride = 1;
  for (int slot = 0; slot < 2 * 5 * 7 * 2; ++slot) {
    const std::string verdict = solved.verdict(0, 0, slot, [](uint8_t byte) -> uint8_t { return byte ^ 0x80; });
    CHECK(verdict.starts_with(slot % 2 == 0 ? "C at" : "it wrote outside C: padding"));
  }
}

TEST_CASE("the judge of floats allows rounding, but no NaN and no lost bit where the result is exact") {
  Solved<float> solved(kind_for(float32), {9, 9, 300, 1});
  const auto next = [](float value) { return std::nextafter(value, 0.0F); };
  CHECK(solved.verdict(0, 8, 8, next) == "");
  CHECK(solved.verdict(0, 8, 8, [](float value) { return value + 0.01F; }) != "");
  CHECK(solved.verdict(0, 8, 8, [](float) { return std::numeric_limits<float>::quiet_NaN(); }) != "");
  for (const float* exact : {solved.c.at<float>(0, 1, 0), solved.c.at<float>(0, 0, 1)}) {
    CHECK((std::abs(*exact) > 0x1p23F && std::bit_cast<uint32_t>(*exact) % 2 == 1));
  }
  CHECK(solved.verdict(0, 1, 0, next) != "");
  CHECK(solved.verdict(0, 0, 1, next) != "");
}

TEST_CASE("the judge of 16-bit floats passes right results, also where they overflow, and no lost bit") {
  const Config blocks{{"block_m", 64}, {"block_n", 128}, {"block_k", 128}};
  for (const DType type : {float16, bfloat16}) {
    for (const DType result : {type, float32}) {
      check_variants(problem_for(kind_for(type, type, result), {13, 14, 1100, 1}), blocks);
    }
    Solved<uint16_t> solved(kind_for(type), {6, 6, 5000, 1});
    CHECK(solved.verdict(0, 1, 0, [](uint16_t bits) { return bits ^ 1; }) != "");
    CHECK(solved.verdict(0, 4, 4, [](uint16_t bits) { return bits ^ 0x400; }) != "");
    CHECK(solved.verdict(0, 4, 4, [&](uint16_t) { return solved.poison; }) != "");
  }
}

TEST_CASE("the judge lets inputs be cut to 11 bits only by permission") {
  const auto cut = [](float value) { return value * (1 - 0x1p-11F); };
  MatmulKind kind = kind_for(float32);
  for (const Precision precision : {Precision::full, Precision::tf32, Precision::emulated}) {
    kind.precision = precision;
    CHECK(Solved<float>(kind, {2, 2, 65536, 1}).verdict(0, 1, 0, cut).empty() == (precision == Precision::tf32));
  }
}

TEST_CASE("scratch operands follow the kind") {
  MatmulKind kind = kind_for(uint32, 20);
  kind.a_layout = Layout::col;
  kind.a_bits = 10;
  kind.b_broadcast = true;
  const auto aligned = fixture_for(problem_for(kind, {5, 8, 30, 3}));
  const auto& padded = *static_cast<const Arguments*>(aligned->arguments(aligned->copies() - 1));
  CHECK((padded.a.row_stride == 1 && padded.a.transposed().has_vectors<uint32_t, 4>()));
  CHECK(*padded.a.at<uint32_t>(0, 3, 29) == 1023);
  CHECK(padded.b.batch_stride == 0);
  CHECK(std::bit_width(padded.output.modulus.value) == 20);
  CHECK(aligned->copies() == 16);

  kind.access = Access::unaligned;
  const auto unaligned = fixture_for(problem_for(kind, {5, 8, 30, 3}));
  const auto& dense = *static_cast<const Arguments*>(unaligned->arguments(0));
  CHECK((dense.a.col_stride == 5 && dense.b.row_stride == 8 && !dense.b.has_vectors<uint32_t, 4>()));

  for (const int64_t size : {int64_t{1} << 22, int64_t{1} << 40}) {
    CHECK_THROWS_AS(fixture_for(problem_for(kind, {size, size, 1, 1})), Error);
  }
}

TEST_CASE("every variant is right on both sides of its blocks") {
  for (const MatmulKind& kind : {kind_for(int32), kind_for(int64), kind_for(float32), kind_for(float64),
                                 kind_for(uint32, 31), kind_for(int64, uint64, uint64, 64)}) {
    for (const Extents& extents : {Extents{257, 17, 16, 1}, {13, 513, 15, 1}, {12, 16, 513, 1}, {1, 3, 4097, 1}}) {
      check_variants(problem_for(kind, extents));
    }
  }
}

TEST_CASE("every method is right in every layout") {
  const Config smallest{{"block_m", 64}, {"block_n", 128}, {"block_k", 128}};
  int turn = 0;
  for (MatmulKind kind :
       {kind_for(uint32), kind_for(int8, uint16, int64), kind_for(float32), kind_for(float64), kind_for(uint64, 61)}) {
    for (const Extents& extents : {Extents{1, 1, 1, 1},
                                   {3, 3, 0, 1},
                                   {65, 129, 129, 1},
                                   {1031, 1, 37, 1},
                                   {11, 1025, 6, 1},
                                   {300, 7, 70, 1},
                                   {2, 3, 4, 777},
                                   {13, 17, 19, 5}}) {
      kind.a_layout = turn % 2 == 0 ? Layout::row : Layout::col;
      kind.b_layout = turn / 2 % 2 == 0 ? Layout::row : Layout::col;
      kind.access = static_cast<Access>(turn % 3);
      kind.a_broadcast = extents[3] > 1 && turn % 5 == 0;
      kind.b_broadcast = extents[3] > 1 && turn % 5 == 1;
      check_variants(problem_for(kind, extents), smallest);
      ++turn;
    }
    ++turn;
  }
}

TEST_CASE("double FMA is exact on both sides of its bound") {
  for (const int k : {2, 128, 129, 256, 257, 512}) {
    const int room_bits = 53 - static_cast<int>(std::bit_width(k - 1U));
    CHECK(host::fit_pieces({{20}, {room_bits - 20}}, k, host::Form::float64).products() == 1);
    CHECK(host::fit_pieces({{20}, {room_bits - 19}}, k, host::Form::float64).products() == 2);
    for (MatmulKind kind : {kind_for(uint64), kind_for(int64), kind_for(uint64, 64), kind_for(int64, 40)}) {
      for (const int b_bits : {room_bits - 20, room_bits - 19, 2 * (room_bits - 20), 2 * (room_bits - 19)}) {
        kind.a_bits = 20;
        kind.b_bits = std::min(b_bits, 64);
        check_variants(problem_for(kind, {14, 14, k, 1}),
                       {{"block_m", 64}, {"block_n", 128}, {"block_k", 512}, {"double_fma", 1}});
      }
    }
  }
}

TEST_CASE("the 16-bit multiply-add takes the fewest products that are exact") {
  using enum host::Signs;
  const auto products = [](host::Cuts cuts, int k) { return host::fit_pieces(cuts, k, host::Form::pairs).products(); };
  CHECK(products({{16, last}, {16, last}, 32}, 512) == 1);
  CHECK(products({{16, none}, {16, last}, 32}, 512) == 2);
  CHECK(products({{32, all}, {32, all}, 32}, 512) == 3);
  CHECK(products({{12, none}, {12, none}}, 128) == 1);
  CHECK(products({{12, none}, {12, none}}, 129) == 2);
  CHECK(products({{12, last}, {12, last}, 64}, 511) == 1);
  CHECK(products({{12, last}, {12, last}, 64}, 512) == 2);  // the sum of the lowest values is 2^31

  for (const int k : {127, 128, 129, 511, 512}) {
    for (MatmulKind kind : {kind_for(uint64), kind_for(int64), kind_for(int32), kind_for(uint32, 17)}) {
      for (const int bits : {11, 12, 13, 15, 16, 17}) {
        kind.a_bits = kind.b_bits = bits;
        check_variants(problem_for(kind, {14, 14, k, 1}),
                       {{"block_m", 64}, {"block_n", 128}, {"block_k", 512}, {"int16", 1}});
      }
    }
  }
}

/// Integers with any strides: reversed, spread out, or, for an input, broadcast.
class Strided {
 public:
  Strided(DType type, int bits, std::array<int64_t, 3> extents, bool is_input, std::mt19937_64& random) : type_(type) {
    std::array<kernels::i64*, 3> strides{&view_.batch_stride, &view_.row_stride, &view_.col_stride};
    int64_t count = 1;
    int64_t first = 0;
    for (int turn = 0, axis = static_cast<int>(random() % 3); turn < 3; ++turn, axis = (axis + 1) % 3) {
      if (is_input && random() % 8 == 0) continue;
      const int64_t stride = count + (random() % 4 == 0 ? 1 : 0);
      const bool reversed = random() % 4 == 0;
      *strides.at(axis) = reversed ? -stride : stride;
      count = stride * std::max<int64_t>(extents.at(axis), 1);
      first += reversed ? count - stride : 0;
    }
    bytes_.resize(count * size_bytes(type));
    for (int64_t at = 0; at < count; ++at) {
      const Word word = extended(random() % 4 == 0 ? ~Word{0} << (bits - 1) : random(), bits);
      std::memcpy(&bytes_[at * size_bytes(type)], &word, size_bytes(type));
    }
    view_.data = &bytes_[first * size_bytes(type)];
  }

  [[nodiscard]] const View& view() const { return view_; }

  [[nodiscard]] Word at(int64_t batch, int64_t row, int64_t col) const {
    Word word = 0;
    std::memcpy(&word, static_cast<char*>(view_.data) + view_.offset(batch, row, col) * size_bytes(type_),
                size_bytes(type_));
    return extended(word, size_bits(type_));
  }

 private:
  [[nodiscard]] Word extended(Word word, int bits) const {
    const bool negative = is_signed(type_) && (word >> (bits - 1) & 1) != 0;
    return negative ? word | ~kernels::low_mask(bits) : word & kernels::low_mask(bits);
  }

  DType type_;
  std::vector<char> bytes_;
  View view_{};
};

/// Updates C in place, and counts the elements that differ from the reference's.
int count_wrong(const Problem& problem, const Variant& variant, std::mt19937_64& random) {
  const MatmulKind kind = kind_of(problem);
  const auto [m, n, k, batches] = shape_of(problem);
  const Strided a(kind.a, kind.a_bits, {batches, m, k}, true, random);
  const Strided b(kind.b, kind.b_bits, {batches, k, n}, true, random);
  const Strided c(kind.c, size_bits(kind.c), {batches, m, n}, false, random);
  kernels::Output output{c.view(), c.view(), {random()}, {random()}, kernels::low_mask(kind.c_bits), {}};
  if (kind.is_modular()) {
    const uint64_t half = uint64_t{1} << (kind.modulus_bits - 1);
    output.modulus = kernels::make_modulus(half + 1 + random() % (half - 1));
    output.alpha.integer %= output.modulus.value;
    output.beta.integer %= output.modulus.value;
  }

  const Reference reference(kind, output.modulus.value, k);
  std::vector<Word> row(k);
  std::vector<Word> col(k);
  std::vector<Word> expected;
  for (int64_t at = 0; at < batches * m * n; ++at) {
    for (int64_t depth = 0; depth < k; ++depth) {
      row[depth] = a.at(at / n / m, at / n % m, depth);
      col[depth] = b.at(at / n / m, depth, at % n);
    }
    const Word addend = c.at(at / n / m, at / n % m, at % n);
    expected.push_back(reference.element(reference.sum(row, col), output.alpha, output.beta, addend).bits);
  }
  const Arguments arguments{a.view(), b.view(), output, {}, {}};
  run(problem, variant, &arguments, random() % 2 == 0);
  int wrong = 0;
  for (int64_t at = 0; at < batches * m * n; ++at) {
    const Word actual = c.at(at / n / m, at / n % m, at % n) & kernels::low_mask(size_bits(kind.c));
    wrong += actual != expected[at] ? 1 : 0;
  }
  return wrong;
}

TEST_CASE("every triple of integer types is right with any bits, modulus and strides, in place") {
  std::mt19937_64 random(1);
  const auto some_bits = [&](int least, int most) {
    return static_cast<uint8_t>(least + random() % (most - least + 1));
  };
  const std::array<Extents, 7> shapes{
      {{13, 17, 5, 2}, {1, 19, 17, 1}, {18, 2, 3, 2}, {2, 2, 3, 17}, {2, 1, 300, 1}, {3, 4, 0, 2}, {1, 2, 2, 33}}};
  for (int turn = 0; turn < 4 * 512; ++turn) {
    MatmulKind kind = kind_for(kIntegerTypes[turn % 8], kIntegerTypes[turn / 8 % 8], kIntegerTypes[turn / 64 % 8]);
    if (turn / 512 % 2 == 1) {
      kind.modulus_bits = some_bits(2, kind.c_bits - (is_signed(kind.c) ? 1 : 0));
    } else if (turn >= 1024) {
      kind.c_bits = some_bits(0, kind.c_bits - 1);
    }
    if (turn >= 1024) kind.a_bits = some_bits(1, kind.a_bits);
    if (turn >= 1024) kind.b_bits = some_bits(1, kind.b_bits);
    kind.a_layout = static_cast<Layout>(random() % 2);
    kind.b_layout = static_cast<Layout>(random() % 2);
    const Problem problem = problem_for(kind, shapes.at(random() % shapes.size()));
    for (const std::string_view pieces : {"", "double_fma", "int16"}) {
      Variant variant = cpu_fallback();
      if (!pieces.empty()) variant.config.set(pieces, 1);
      variant.config.set("avx512", static_cast<int>(random() % 2));
      CHECK_MESSAGE(count_wrong(problem, variant, random) == 0, describe(problem, variant));
    }
  }
}

TEST_CASE("bool, wide sums and several moduli pass their own judge") {
  std::vector<MatmulKind> kinds{kind_for(boolean)};
  kinds[0].c_bits = 32;
  for (const DType type : {int64, uint32, int8}) {
    MatmulKind& kind = kinds.emplace_back(kind_for(type));
    kind.wide = true;
    kind.c_bits *= 2;
  }
  for (uint8_t axes = 1; axes < 8; ++axes)
    kinds.emplace_back(kind_for(int64, uint64, uint32, 26 + axes)).ring_axes = axes;
  for (const MatmulKind& kind : kinds) {
    for (const Extents& extents : {Extents{70, 130, 140, 2}, {65, 2, 9, 3}}) {
      check_variants(problem_for(kind, extents), {{"block_m", 64}, {"block_n", 128}, {"block_k", 128}});
    }
  }
}

TEST_CASE("floats have the same bits on any number of threads") {
  const Problem problem = problem_for(kind_for(float32), {200, 200, 700, 1});
  const auto fixture = fixture_for(problem);
  const auto bits_on = [&](int threads) {
    DeviceInfo info = host_info();
    info.processors = threads;
    const void* arguments = fixture->begin_trial(1);
    Program(cpu::device(), *cpu_strategy().plan(problem, info, cpu_fallback().config, 0), {}).run({arguments}, nullptr);
    const auto* first = static_cast<const Arguments*>(arguments)->output.c.at<uint32_t>(0, 0, 0);
    return std::vector(first, first + 200 * 200);
  };
  CHECK((bits_on(1) == bits_on(5)));
}

TEST_CASE("a caller with a small stack can multiply") {
  const auto multiply = [](void*) -> void* {
    check_variants(problem_for(kind_for(int64), {100, 100, 100, 1}), cpu_fallback().config);
    return nullptr;
  };
  pthread_attr_t attributes;
  pthread_attr_init(&attributes);
  pthread_attr_setstacksize(&attributes, std::max<std::size_t>(64 << 10, PTHREAD_STACK_MIN));
  pthread_t thread{};
  REQUIRE(pthread_create(&thread, &attributes, multiply, nullptr) == 0);
  pthread_join(thread, nullptr);
  pthread_attr_destroy(&attributes);
}

TEST_CASE("the cpu strategy declines on a GPU") {
  const Problem problem = problem_for(kind_for(int32), {8, 8, 8, 1});
  DeviceInfo gpu;
  gpu.capability = 90;
  CHECK(refusal(cpu_fallback(), problem, gpu));
  CHECK_FALSE(refusal(cpu_fallback(), problem, host_info()));
}

}  // namespace
}  // namespace tuned::internal::matmul
