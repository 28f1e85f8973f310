// k on both sides of every bound that a strategy relies on, with sums as large as they can be.
#include <doctest/doctest.h>

#include <span>
#include <utility>

#include "conformance/suite/target.hpp"
#include "matmul/operation.hpp"
#include "support/runner.hpp"

namespace tuned::testing {
namespace {

using enum DType;

constexpr std::array<Arithmetic, 10> kArithmetics{{
    {int64},
    {uint32, uint32, uint32, 0xFFFFFFFB},
    {uint64, uint64, uint64, 0xFFFFFFFFFFFFFFFF},
    {int32, int32, int64},
    {uint8, uint8, uint64},
    {int8, uint16, int64},
    {uint32},
    {int16, int16, uint16, 65521},
    {.a = uint32, .b = uint32, .c = uint64, .a_bits = 22, .b_bits = 22},
    {.a = int64, .b = int64, .c = int64, .a_bits = 44, .b_bits = 44},
}};

/// Past 2^32 / 255^2 and 2^31 / 128^2, where even one product of bytes overflows a 32-bit sum.
constexpr int64_t kPastEveryBound = 133'000;
/// Too short to be split, so that a variant which is chosen for it sums all of k in one place.
constexpr int64_t kShortK = 4;
/// Bounds inside kernels, which no plan shows: 2^53 holds 512 products of 22-bit pieces, shared by 1 to 3 pieces.
constexpr std::array<int64_t, 9> kFlushBounds{128, 129, 170, 171, 256, 257, 512, 513, 1100};

constexpr int64_t kExtremes = 8;

/// The values that make limbs, pieces, remainders or centred remainders largest.
Int128 extreme(int64_t index, DType type, int bits, Int128 modulus) {
  const Int128 lowest = lowest_value(type, bits);
  const Int128 highest = highest_value(type, bits);
  const Int128 half = (modulus != 0 ? modulus : highest - lowest + 1) / 2;
  const std::array<Int128, kExtremes> values{
      lowest, highest, lowest + (highest - lowest) / 256, modulus - 1, half, half + 1, half - 1, 0x8080808080808080};
  return wrapped_value(static_cast<uint64_t>(values.at(index)), type, bits);
}

/// Each row of A and each column of B is one extreme value throughout, so C has every pair of them.
Trial extreme_trial(const Arithmetic& arithmetic, int64_t k, const std::string& variant = "") {
  Trial trial{dense_case(arithmetic, {kExtremes, kExtremes, k}), variant};
  trial.name = "extreme rows and columns";
  trial.call.seed = k;
  trial.adjust = [arithmetic](Operands& operands) {
    for_each_position(operands.a.geometry(), [&](Position at) {
      operands.a.set(at, extreme(at.row, arithmetic.a, arithmetic.a_bits, arithmetic.modulus));
      operands.b.set({0, at.col, at.row}, extreme(at.row, arithmetic.b, arithmetic.b_bits, arithmetic.modulus));
    });
  };
  return trial;
}

/// Adds each k in [first, last] after which the plan gets other kernels or more steps, and the k that follows it.
void find_plan_bounds(const Arithmetic& arithmetic, const internal::Variant& variant, int64_t first, int64_t last,
                      std::vector<int64_t>& found) {
  const auto outline = [&](int64_t k) {
    auto plan = plan_of(variant, problem_of(extreme_trial(arithmetic, k).call), target().info).value();
    return std::pair{std::move(plan.kernels), plan.steps.size()};
  };
  // A bound on the length of a panel comes back at each multiple, and the first two tell all.
  constexpr std::size_t kMostFound = 8;
  if (found.size() >= kMostFound || outline(first) == outline(last)) return;
  if (first + 1 == last) {
    found.insert(found.end(), {first, last});
    return;
  }
  find_plan_bounds(arithmetic, variant, first, (first + last) / 2, found);
  find_plan_bounds(arithmetic, variant, (first + last) / 2, last, found);
}

/// A bound that is too generous fails just below where the plan changes, and a missing one at the longest k.
std::vector<int64_t> depths_for(const Arithmetic& arithmetic, const std::string& variant) {
  const int64_t longest = std::min(kPastEveryBound, target().longest_bound_k);
  const internal::Variant parsed = parse_variant(internal::matmul::operation(), variant);
  if (!plan_of(parsed, problem_of(extreme_trial(arithmetic, longest).call), target().info)) return {kShortK};
  std::vector<int64_t> depths;
  find_plan_bounds(arithmetic, parsed, kFlushBounds.front(), longest, depths);
  if (longest == kPastEveryBound) depths.push_back(longest);
  depths.insert(depths.end(), kFlushBounds.begin(), kFlushBounds.end());
  return depths;
}

/// The best variant of each strategy, and of the scheme with a bound of its own.
std::vector<Trial> bounded_variants(const Trial& trial) {
  std::vector<Trial> trials = for_each_strategy(trial, target().info, trial.call);
  const internal::Variant folding = parse_variant(internal::matmul::operation(), "one_pass{pack=2}");
  if (const auto ranked = rank_variants(folding, problem_of(trial.call), target().info); !ranked.empty()) {
    trials.push_back({trial.call, to_string(ranked.front().variant)});
  }
  return trials;
}

TEST_CASE("bounds: sums of extreme values stay exact on both sides of every bound on k") {
  std::vector<Trial> firsts;
  std::vector<Trial> others;
  for (const Arithmetic& arithmetic :
       std::span(kArithmetics).first(target().effort.thorough ? kArithmetics.size() : 2)) {
    const Trial shortest = extreme_trial(arithmetic, kShortK);
    for (const Trial& forced : bounded_variants(shortest)) {
      std::vector<Trial>* trials = &firsts;
      for (const int64_t k : depths_for(arithmetic, forced.variant)) {
        std::exchange(trials, &others)->push_back(extreme_trial(arithmetic, k, forced.variant));
      }
    }
  }
  firsts.insert(firsts.end(), others.begin(), others.end());
  check_trials(firsts);
}

TEST_CASE("bounds: every strategy keeps the signs and the ends of promised ranges") {
  std::vector<Arithmetic> arithmetics{{.a = int32, .b = int32, .c = int32, .a_bits = 10, .b_bits = 10},
                                      {.a = int64, .b = int8, .c = int64, .a_bits = 40}};
  Random random(test_seed());
  const int drawn = test_series(target().effort.thorough ? target().effort.series : 0);
  for (int draw = 0; draw < drawn; ++draw) arithmetics.push_back(random_arithmetic(random));
  std::vector<Trial> trials;
  for (const Arithmetic& arithmetic : arithmetics) {
    const Trial trial = extreme_trial(arithmetic, kShortK);
    std::ranges::move(for_each_strategy(trial, target().info, trial.call), std::back_inserter(trials));
  }
  check_trials(trials);
}

}  // namespace
}  // namespace tuned::testing
