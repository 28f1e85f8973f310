// Inputs that other libraries got wrong, each with its answer.
#include <doctest/doctest.h>

#include "conformance/suite/target.hpp"

namespace tuned::testing {
namespace {

using enum DType;

std::function<double(Position)> always(double value) {
  return [value](Position) { return value; };
}

Trial constants(std::string name, const Arithmetic& arithmetic, const Sizes& sizes, Int128 a, Int128 b, double answer) {
  Trial trial{.call = dense_case(arithmetic, sizes), .name = std::move(name), .answer = always(answer)};
  trial.call.a_values = {Values::Pattern::constant, a};
  trial.call.b_values = {Values::Pattern::constant, b};
  return trial;
}

void fill(Image& matrix, const std::function<double(Position)>& value) {
  for_each_position(matrix.geometry(), [&](Position at) {
    is_integer(matrix.type()) ? matrix.set(at, static_cast<Int128>(value(at))) : matrix.set_real(at, value(at));
  });
}

void store_by_cols(Geometry& geometry) {
  geometry.row_stride = 1;
  geometry.col_stride = geometry.rows;
}

Trial sums_in_doubles() {
  Trial trial = constants("sums in doubles overflow", {int64}, {1, 1, 513}, -1, -1, 513);
  if (target().info.is_gpu()) trial.variant = "double_fma";
  return trial;
}

Trial silent_tf32() {
  Trial trial = constants("silent tf32", {float32}, {256, 256, 256}, 0, 0, 1024.5);
  trial.adjust = [](Operands& operands) {
    fill(operands.a, always(1024.5));
    fill(operands.b, [](Position at) { return at.row == at.col ? 1 : 0; });
  };
  return trial;
}

Trial odd_size() {
  Trial trial = constants("an odd size", {int8, int8, int32}, {17, 16, 16}, 0, 1, 0);
  store_by_cols(trial.call.b);
  trial.adjust = [](Operands& operands) { fill(operands.a, [](Position at) { return at.row; }); };
  trial.answer = [](Position at) { return 16 * at.row; };
  return trial;
}

Trial column_major_output() {
  Trial trial = constants("a column-major output", {int32}, {2, 2, 2}, 0, 0, 0);
  store_by_cols(trial.call.c);
  trial.adjust = [](Operands& operands) {
    for (Image* matrix : {&operands.a, &operands.b}) fill(*matrix, [](Position at) { return 1 + 2 * at.row + at.col; });
  };
  trial.answer = [](Position at) { return std::array{7, 15, 10, 22}.at(at.row + 2 * at.col); };
  return trial;
}

Trial no_depth(int beta) {
  Trial trial = constants("k = 0", {int32}, {3, 3, 0}, 0, 0, 7 * beta);
  trial.call.beta = beta;
  trial.adjust = [](Operands& operands) { fill(operands.c, always(7)); };
  return trial;
}

Trial many_batches() {
  Trial trial = constants("grid limits", {int32}, {1, 1, 1, 131072}, 0, 2, 0);
  trial.adjust = [](Operands& operands) { fill(operands.a, [](Position at) { return at.batch; }); };
  trial.answer = [](Position at) { return 2 * at.batch; };
  return trial;
}

Trial interleaved_batches() {
  Trial trial{.call = dense_case({int32}, {128, 64, 128, 12}), .name = "interleaved batches"};
  trial.call.a.batch_stride = 0;
  trial.call.c.row_stride = 768;
  trial.call.c.batch_stride = 64;
  return trial;
}

/// Whole tiles with no addend take the kernels' shortest way to C, which must still mind its strides.
Trial spaced_output() {
  Trial trial{.call = dense_case({int32}, {130, 70, 9}), .name = "whole tiles of an output with gaps"};
  trial.call.c.col_stride = 3;
  trial.call.c.row_stride = 3 * 70;
  if (target().info.is_gpu()) trial.variant = "double_fma{tile_m=64,tile_n=64}";
  return trial;
}

std::vector<Trial> known_cases() {
  constexpr Int128 kWide = (Int128{1} << 32) + 1;
  constexpr uint64_t kPrime = 4294967291;
  std::vector<Trial> cases{
      constants("integers through floats", {uint64}, {}, kWide, kWide, 8589934593),
      sums_in_doubles(),
      constants("scaling through float32", {uint8, uint8, int32}, {1, 1, 259}, 255, 255, 16841475),
      constants("a product in the narrow type", {int16, int16, int32}, {1, 1, 2}, 30000, 30000, 1800000000),
      constants("saturation", {int8}, {1, 5, 2}, 100, 1, -56),
      constants("an accumulator past 2^31", {uint8, uint8, uint32}, {1, 1, 33026}, 255, 255, 2147515650),
      constants("a sum that wraps before the modulus", {uint64, uint64, uint64, kPrime}, {1, 1, 3}, kPrime - 1,
                kPrime - 1, 3),
      silent_tf32(),
      odd_size(),
      constants("a short k", {int8, int8, int32}, {1024, 1024, 10}, 1, 1, 10),
      column_major_output(),
      no_depth(0),
      no_depth(1),
      no_depth(2),
      constants("beta = 0 with a NaN in c", {float32}, {}, 2, 3, 6),
      interleaved_batches(),
      spaced_output(),
  };
  if (target().effort.thorough) cases.push_back(many_batches());
  return cases;
}

TEST_CASE("known: wide elements of B reach their columns of a narrow result") {
  if (target().info.capability < 80 || !target().info.is_gpu()) return;
  check_trials({{dense_case({int8, int64, int16, 12289}, {16, 64, 64}),
                 "one_pass{wgmma=0,tile_m=16,tile_n=64,tile_k=32,crowd=1,pack=0,transpose=0,split=1}"}});
}

TEST_CASE("known: the inputs that other libraries got wrong") {
  std::vector<Trial> trials;
  for (const Trial& known : known_cases()) {
    trials.push_back(known);
    if (!target().effort.thorough) continue;
    for (Trial& forced : for_each_strategy(known, target().info, known.call)) trials.push_back(std::move(forced));
  }
  check_trials(trials);
}

}  // namespace
}  // namespace tuned::testing
