#include "matmul/call/overlap.hpp"

#include <array>
#include <bit>
#include <utility>
#include <vector>

#include "helpers.hpp"

using namespace api_test;
using namespace tuned::internal;
using namespace tuned::internal::matmul;

namespace {

constexpr int64_t kArenaBytes = 1 << 14;
alignas(8) std::array<std::byte, kArenaBytes> playground;

Operand random_operand(Dice& dice, int64_t longest_stride) {
  const DType type = kIntegerTypes.at(dice.between(0, 7));
  const auto stride = [&] { return dice.between(-longest_stride, longest_stride); };
  return {type,
          {&playground.at(kArenaBytes / 2 + dice.between(-20, 20) * size_bytes(type)), stride(), stride(), stride()},
          dice.between(1, 6),
          dice.between(1, 6),
          dice.between(1, 5)};
}

/// Marks the operand's bytes, and says whether one of them was marked already, by `other`.
bool paint(const Operand& operand, char colour, char other, std::vector<char>& canvas) {
  const int size = size_bytes(operand.type);
  const int64_t origin = static_cast<std::byte*>(operand.view.data) - playground.data();
  bool met = false;
  for_each_index(operand, [&](int64_t batch, int64_t row, int64_t col) {
    for (int byte = 0; byte < size; ++byte) {
      met |= std::exchange(canvas.at(origin + operand.view.offset(batch, row, col) * size + byte), colour) == other;
    }
  });
  return met;
}

/// A block of a row-major array that is never touched.
Operand block(int64_t leading, int64_t row, int64_t col, int64_t rows, int64_t cols) {
  const auto address = static_cast<std::uintptr_t>(4096 + 8 * (row * leading + col));
  return {DType::float64, {std::bit_cast<void*>(address), leading, 1, 0}, rows, cols};
}

}  // namespace

TEST_CASE("overlaps_itself agrees with brute force") {
  Dice dice;
  int overlapping = 0;
  constexpr int kRounds = 30000;
  for (int round = 0; round < kRounds; ++round) {
    const Operand operand = random_operand(dice, 40);
    std::vector<char> canvas(kArenaBytes);
    const bool expected = paint(operand, 1, 1, canvas);
    overlapping += expected ? 1 : 0;
    CAPTURE(round);
    REQUIRE(overlaps_itself(operand) == expected);
  }
  CHECK(overlapping > kRounds / 5);
  CHECK(overlapping < kRounds * 4 / 5);
}

TEST_CASE("may_overlap agrees with brute force on small operands of mixed types") {
  Dice dice;
  int overlapping = 0;
  constexpr int kRounds = 30000;
  for (int round = 0; round < kRounds; ++round) {
    const Operand x = random_operand(dice, 60);
    const Operand y = random_operand(dice, 60);
    std::vector<char> canvas(kArenaBytes);
    paint(x, 1, 1, canvas);
    const bool expected = paint(y, 2, 1, canvas);
    overlapping += expected ? 1 : 0;
    CAPTURE(round);
    REQUIRE(may_overlap(x, y) == expected);
  }
  CHECK(overlapping > kRounds / 5);
  CHECK(overlapping < kRounds * 4 / 5);
}

TEST_CASE("large strides that are not nested get an exact answer") {
  constexpr int64_t kPrime = 1000003;
  constexpr int64_t kOtherPrime = 1000033;
  const View coprime{placeholder_address(), kPrime, kOtherPrime, 0};
  CHECK_FALSE(overlaps_itself({DType::int8, coprime, kOtherPrime, kPrime + 1}));
  CHECK(overlaps_itself({DType::int8, coprime, kOtherPrime + 1, kPrime + 1}));

  const View third{placeholder_address(), kPrime, kOtherPrime, 900 * kPrime - 800 * kOtherPrime};
  CHECK_FALSE(overlaps_itself({DType::int8, third, 900, 801, 2}));
  CHECK(overlaps_itself({DType::int8, third, 901, 801, 2}));
}

TEST_CASE("interleaved batches do not overlap") {
  CHECK_FALSE(overlaps_itself({DType::int32, {placeholder_address(), 768, 1, 64}, 128, 64, 12}));
  CHECK(overlaps_itself({DType::int32, {placeholder_address(), 768, 1, 64}, 128, 64, 13}));
}

TEST_CASE("blocks of one huge array are told apart") {
  constexpr int64_t kSize = 1000001;
  constexpr int64_t kPanel = 64;
  constexpr int64_t kRest = kSize - kPanel;
  const Operand trailing = block(kSize, kPanel, kPanel, kRest, kRest);
  CHECK_FALSE(may_overlap(trailing, block(kSize, kPanel, 0, kRest, kPanel)));
  CHECK_FALSE(may_overlap(trailing, block(kSize, kPanel, 0, kRest, kPanel).transposed()));
  CHECK_FALSE(may_overlap(trailing, block(kSize, 0, kPanel, kPanel, kRest)));
  CHECK(may_overlap(trailing, block(kSize, kPanel, 0, kRest, kPanel + 1)));

  Operand even = block(kSize + 1, 0, 0, kSize, kSize / 2);
  Operand odd = block(kSize + 1, 0, 1, kSize, kSize / 2);
  even.view.col_stride = odd.view.col_stride = 2;
  CHECK_FALSE(may_overlap(even, odd));
}
