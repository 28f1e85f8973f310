// The reference judges everything else, so it must itself find what is wrong.
#include <doctest/doctest.h>

#include <cmath>

#include "support/reference.hpp"

namespace tuned::testing {
namespace {

using enum DType;

bool mentions(const std::optional<std::string>& fault, const char* words) {
  return fault && fault->find(words) != std::string::npos;
}

Case constant_case(const Arithmetic& arithmetic, int64_t k, Int128 a, Int128 b) {
  Case call = dense_case(arithmetic, {2, 3, k});
  call.c.row_stride = 4;
  call.a_values = {Values::Pattern::constant, a};
  call.b_values = {Values::Pattern::constant, b};
  return call;
}

Image all_equal(Image c, Int128 value) {
  for_each_position(c.geometry(), [&](Position at) { c.set(at, value); });
  return c;
}

TEST_CASE("reference: a sum past 128 bits has the right remainder, and any other result is a fault") {
  // -2^63 (2^64 - 1) 1000 alpha, for alpha = -3, modulo 2^64 - 59.
  Case call = constant_case({int64, uint64, uint64, 0xFFFFFFFFFFFFFFC5}, 1000, lowest_value(int64, 0), ~0ULL);
  call.alpha = -3;
  const Operands before = make_operands(call);
  Image result = all_equal(before.c, 5133000);
  CHECK(find_fault(call, before, result) == std::nullopt);

  SUBCASE("a top bit") {
    result.set({0, 1, 2}, 5133000 + (Int128{1} << 63));
    CHECK(
        mentions(find_fault(call, before, result), "1 of 6 elements are wrong, in batches 0..0, rows 1..1, cols 2..2"));
  }
  SUBCASE("a byte between the rows") {
    result.bytes()[result.offset_bytes({0, 1, 0}) - 1] ^= std::byte{1};
    CHECK(mentions(find_fault(call, before, result), "guard byte"));
  }
  SUBCASE("a byte after the end") {
    result.bytes().back() ^= std::byte{1};
    CHECK(mentions(find_fault(call, before, result), "guard byte"));
  }
}

TEST_CASE("reference: a float may be off by roundings, but not by more, and may not be NaN") {
  const Case call = constant_case({float32}, 4, 3, 5);
  const Operands before = make_operands(call);
  Image result = all_equal(before.c, 60);
  result.set_real({}, std::nextafter(60.0F, 0.0F));
  CHECK(find_fault(call, before, result) == std::nullopt);
  for (const double wrong : {60.001, std::nan("")}) {
    result.set_real({}, wrong);
    CHECK(mentions(find_fault(call, before, result), "1 of 6"));
  }
}

TEST_CASE("reference: NaN and infinity must stand where they belong, and nowhere else") {
  const Case call = constant_case({float16}, 4, 3, 5);
  Operands before = make_operands(call);
  before.a.set_real({0, 1, 0}, INFINITY);
  Image result = all_equal(before.c, 60);
  CHECK(mentions(find_fault(call, before, result), "3 of 6"));
  for (const int64_t col : {0, 1, 2}) result.set_real({0, 1, col}, INFINITY);
  CHECK(find_fault(call, before, result) == std::nullopt);
  result.set_real({0, 1, 0}, NAN);
  result.set_real({0, 0, 0}, INFINITY);
  CHECK(mentions(find_fault(call, before, result), "2 of 6"));
}

}  // namespace
}  // namespace tuned::testing
