// What is special to floats: values at the ends of their range and beyond, and the order of sums.
#include <doctest/doctest.h>

#include <cmath>
#include <limits>

#include "conformance/suite/target.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

using enum DType;

constexpr Sizes kSizes{40, 24, 72};
constexpr double kInfinity = std::numeric_limits<double>::infinity();

/// Where compiling is slow, two that run on tensor cores stand for all.
std::vector<Arithmetic> arithmetics() {
  std::vector<Arithmetic> all{{float16},
                              {.a = float32, .precision = Precision::emulated},
                              {bfloat16, bfloat16, float32},
                              {float32},
                              {.a = float32, .precision = Precision::tf32},
                              {float64},
                              {.a = float64, .precision = Precision::emulated}};
  if (!target().effort.thorough) all.resize(2);
  return all;
}

/// A copy of the trial for each arithmetic and strategy. Those of all trials share their kernels.
std::vector<Trial> everywhere(Trial trial) {
  std::vector<Trial> trials;
  for (const Arithmetic& arithmetic : arithmetics()) {
    trial.call.arithmetic = arithmetic;
    for (Trial& forced : for_each_strategy(trial, target().info, dense_case(arithmetic, kSizes))) {
      const bool uses_tensor_cores = forced.variant.starts_with("tensor") || forced.variant.starts_with("emulated");
      if (target().effort.thorough || uses_tensor_cores) trials.push_back(std::move(forced));
    }
  }
  return trials;
}

void plant_special_values(Operands& operands) {
  operands.a.set_real({0, 1, 5}, std::nan(""));
  operands.a.set_real({0, 3, kSizes.k - 1}, kInfinity);
  operands.a.set_real({0, kSizes.m - 1, 0}, -kInfinity);
  operands.a.set_real({0, kSizes.m - 1, 40}, kInfinity);  // the two cancel in some columns
  operands.a.set_real({0, 7, 9}, 0);                      // which meets an infinity
  operands.b.set_real({0, 9, 2}, -kInfinity);
  operands.b.set_real({0, kSizes.k - 1, kSizes.n - 1}, std::nan(""));
}

void scale_lines(Operands& operands) {
  struct Exponents {
    int huge;
    int tiny;
    int subnormal;
  };
  const DType type = operands.a.type();
  const auto [huge, tiny, subnormal] = type == float64   ? Exponents{1000, -1000, -1040}
                                       : type == float16 ? Exponents{8, -10, -16}
                                                         : Exponents{100, -100, -128};
  const std::array factors{1.0, std::ldexp(1, huge), std::ldexp(1, tiny), std::ldexp(1, subnormal), 0.0};
  for_each_position(operands.a.geometry(), [&](Position at) {
    operands.a.set_real(at, operands.a.real(at) * factors.at(at.row % factors.size()));
  });
  const std::array col_factors{1.0, 16.0, factors[2], factors[3], 0.0};
  for_each_position(operands.b.geometry(), [&](Position at) {
    operands.b.set_real(at, operands.b.real(at) * col_factors.at(at.col % col_factors.size()));
  });
}

Trial plain_trial(std::string name, std::function<void(Operands&)> adjust = {}) {
  return {.call = dense_case({float32}, kSizes), .name = std::move(name), .adjust = std::move(adjust)};
}

TEST_CASE("floats: NaN and infinity reach the outputs that they belong to, and no others") {
  check_trials(everywhere(plain_trial("special values", plant_special_values)));
}

TEST_CASE("floats: huge, tiny, subnormal and zero rows and columns keep their accuracy") {
  check_trials(everywhere(plain_trial("scaled lines", scale_lines)));
}

TEST_CASE("floats: prepared operands follow a refresh") {
  std::vector<Trial> trials;
  for (const auto adjust : {plant_special_values, scale_lines}) {
    for (const uint64_t seed : {1, 2, 3}) {
      Trial trial = plain_trial("prepared", adjust);
      trial.call.seed = seed;
      trial.call.a_prepared = (seed & 1) != 0;
      trial.call.b_prepared = (seed & 2) != 0;
      for (Trial& forced : everywhere(trial)) trials.push_back(std::move(forced));
    }
  }
  check_trials(trials);
}

TEST_CASE("floats: a second run gives the same bits") {
  const Sizes deep{kSizes.m, kSizes.n, target().effort.thorough ? 2000 : 600};  // so that k is split
  for (const Trial& trial : everywhere({dense_case({float32}, deep)})) {
    CAPTURE(trial.variant);
    Staged staged(target().device, trial.call);
    MatmulOptions options = staged.options();
    // Where the vendor's library is installed, it is the best guess.
    if (!trial.variant.starts_with("vendor")) options.variant = trial.variant;
    staged.run(shared_runtime(), options);
    CHECK(staged.fault() == "");
    const Image first = staged.c.download();
    staged.reset();
    staged.run(shared_runtime(), options);
    CHECK((staged.c.download().bytes() == first.bytes()));
  }
}

}  // namespace
}  // namespace tuned::testing
