#include "matmul/call/request.hpp"

#include <algorithm>
#include <array>
#include <vector>

#include "api/operations.hpp"
#include "cpu/cpu.hpp"
#include "helpers.hpp"
#include "matmul/operation.hpp"
#include "scripted_gpu.hpp"
#include "workload/workload.hpp"

using namespace api_test;
using namespace tuned::internal;
using namespace tuned::internal::matmul;

namespace {

alignas(256) std::array<std::array<int64_t, 1024>, 4> arenas;

Operand dense(int64_t rows, int64_t cols, int64_t batch = 1, Layout layout = Layout::row, DType type = DType::int32) {
  return dense_operand(type, placeholder_address(), rows, cols, batch, layout);
}

Canonical canonical(const Request& request) { return canonicalize(request).value(); }
Problem parse(const Fields& fields) { return operation().parse(fields); }
tuned_scalar whole(int64_t value) { return {TUNED_SCALAR_SIGNED, {value}}; }

/// Often dense, so that batches fold; otherwise padded, stepped, reversed or, for an input, repeating.
Operand random_operand(Dice& dice, std::size_t arena, DType type, Extents extents) {
  const auto [rows, cols, batch, is_input] = extents;
  Operand operand =
      dense_operand(type, &arenas.at(arena)[512], rows, cols, batch, dice.one_in(2) ? Layout::row : Layout::col);
  View& view = operand.view;
  if (dice.one_in(4)) view.batch_stride += 3;
  const int64_t step = dice.one_in(6) ? 2 : 1;
  for (auto* stride : {&view.row_stride, &view.col_stride, &view.batch_stride}) {
    *stride *= dice.one_in(12) ? -step : step;
    if (is_input != 0 && dice.one_in(12)) *stride = 0;
  }
  return operand;
}

Request random_request(Dice& dice) {
  const auto [m, n, k, batch] = Extents{dice.between(1, 4), dice.between(1, 4), dice.between(0, 4), dice.between(1, 3)};
  const auto or_one = [&](int64_t extent) { return dice.one_in(2) ? extent : 1; };
  const auto type = [&] { return kIntegerTypes.at(dice.between(0, 7)); };
  Request request{.a = random_operand(dice, 0, type(), {m, k, or_one(batch), 1}),
                  .b = random_operand(dice, 1, type(), {k, n, or_one(batch), 1}),
                  .c = random_operand(dice, 2, type(), {m, n, batch, 0}),
                  .beta = whole(dice.between(0, 1)),
                  .modulus = static_cast<uint64_t>(dice.one_in(3) ? dice.between(2, 128) : 0),
                  .a_bits = static_cast<int>(dice.between(0, 8)),
                  .b_bits = static_cast<int>(dice.between(0, 8))};
  if (dice.one_in(3))
    request.addend = random_operand(dice, 3, request.c.type, {or_one(m), or_one(n), or_one(batch), 1});
  request.a.prepared = dice.one_in(4);
  request.b.prepared = dice.one_in(4);
  return request;
}

Request transposed(Request request) {
  std::swap(request.a, request.b);
  std::swap(request.a_bits, request.b_bits);
  for (Operand* operand : {&request.a, &request.b, &request.c}) *operand = operand->transposed();
  if (request.addend) request.addend = request.addend->transposed();
  return request;
}

/// The address of an element, where an extent of 1 broadcasts.
const std::byte* address(const Operand& operand, int64_t batch, int64_t row, int64_t col) {
  if (operand.view.data == nullptr) return nullptr;
  const int64_t offset = operand.view.offset(batch % operand.batch, row % operand.rows, col % operand.cols);
  return static_cast<const std::byte*>(operand.view.data) + offset * size_bytes(operand.type);
}

/// What a product does, whatever its form: for each element of C its address, its addend's and its factors'.
std::vector<std::vector<const std::byte*>> dataflow(const Operand& a, const Operand& b, const Operand& c,
                                                    const Operand& addend) {
  std::vector<std::vector<const std::byte*>> flow;
  for_each_index(c, [&](int64_t batch, int64_t row, int64_t col) {
    auto& reads = flow.emplace_back(std::vector{address(c, batch, row, col), address(addend, batch, row, col)});
    for (int64_t at = 0; at < a.cols; ++at) {
      const auto [first, second] = std::minmax({address(a, batch, row, at), address(b, batch, at, col)});
      reads.insert(reads.end(), {first, second});
    }
  });
  std::ranges::sort(flow);
  return flow;
}

}  // namespace

TEST_CASE("the canonical form reads and writes the same elements as the request") {
  Dice dice;
  int folded = 0;
  for (int round = 0; round < 5000; ++round) {
    CAPTURE(round);
    const Request request = random_request(dice);
    const Canonical call = canonical(request);
    const MatmulKind kind = kind_of(call.problem);
    const auto [m, n, k, batch] = shape_of(call.problem);
    const Arguments& arguments = call.arguments;
    const Operand c{kind.c, arguments.output.c, m, n, batch};
    const Operand addend = request.beta.value.as_signed != 0 ? request.addend.value_or(request.c) : Operand{};
    REQUIRE(dataflow({kind.a, arguments.a, m, k, batch}, {kind.b, arguments.b, k, n, batch}, c,
                     {kind.c, arguments.output.addend, m, n, batch}) ==
            dataflow(request.a, request.b, request.c, addend));
    REQUIRE((n == 1 || (m > 1 && layout_of(c) == Layout::row)));
    REQUIRE_FALSE(needs_temporary(call));
    folded += batch < request.c.batch ? 1 : 0;
    if (k == 0) continue;

    const Operand& first = call.transposed ? request.b : request.a;
    const int first_bits = call.transposed ? request.b_bits : request.a_bits;
    REQUIRE(arguments.a.data == first.view.data);
    REQUIRE(kind.a_bits == (first_bits != 0 ? first_bits : size_bits(first.type)));
    REQUIRE(kind.a_prepared == first.prepared);
    REQUIRE((!kind.a_prepared || m == (call.transposed ? first.cols : first.rows)));
  }
  CHECK(folded > 200);
}

TEST_CASE("a problem equals its transpose, and comes back from its text") {
  Dice dice;
  for (int round = 0; round < 5000; ++round) {
    const Request request = random_request(dice);
    const Problem problem = canonical(request).problem;
    const std::string json = workload_json(WorkloadEntry{problem});
    CAPTURE(json);
    REQUIRE(canonical(transposed(request)).problem == problem);
    REQUIRE(parse_workload(json, built_in_operations()).at(0).problem == problem);
    REQUIRE(parse_problem(operation(), kind_text(problem), problem.extents) == problem);
  }
}

TEST_CASE("batches with one input in common fold, unless the other is prepared") {
  Request request{.a = dense(8, 16, 5), .b = dense(16, 4), .c = dense(8, 4, 5)};
  request.b.prepared = true;
  CHECK(canonical(request).problem.extents == Extents{40, 4, 16, 1});
  request.a.prepared = true;
  CHECK(canonical(request).problem.extents == Extents{8, 4, 16, 5});
  CHECK(kind_of(canonical(request).problem).b_broadcast);

  const Canonical vectors = canonical({.a = dense(8, 16), .b = dense(16, 1, 5), .c = dense(8, 1, 5)});
  CHECK(vectors.problem.extents == Extents{5, 8, 16, 1});
  CHECK(vectors.transposed);
}

TEST_CASE("access is that of the least convenient operand, and a dense vector is aligned") {
  const auto access = [](const Operand& a) {
    return kind_of(canonical({.a = a, .b = dense(8, 1), .c = dense(8, 1)}).problem).access;
  };
  auto* const data = reinterpret_cast<int*>(arenas.data());
  CHECK(access(dense(8, 8)) == Access::aligned);
  CHECK(access({DType::int32, {data + 1, 8, 1, 0}, 8, 8}) == Access::unaligned);
  CHECK(access({DType::int32, {data, 9, 1, 0}, 8, 8}) == Access::unaligned);
  CHECK(access({DType::int32, {data, 16, 2, 0}, 8, 8}) == Access::strided);
}

TEST_CASE("scalars and moduli are reduced") {
  Request request{
      .a = dense(2, 2), .b = dense(2, 2), .c = dense(2, 2), .alpha = whole(-1), .beta = whole(14), .modulus = 7};
  Canonical call = canonical(request);
  CHECK(kind_of(call.problem).modulus_bits == 3);
  CHECK(call.arguments.output.alpha.integer == 6);
  CHECK(call.arguments.output.addend.data == nullptr);

  request.modulus = 1024;
  call = canonical(request);
  CHECK(call.problem == parse({{"dtype", "int32"}, {"shape", "2x2x2"}, {"c_bits", "10"}}));
  CHECK(call.arguments.output.mask == 1023);
  CHECK(call.arguments.output.modulus.value == 0);

  request.alpha = whole(2048);
  request.b.prepared = true;
  call = canonical(request);
  CHECK(shape_of(call.problem).k == 0);
  CHECK_FALSE(kind_of(call.problem).b_prepared);
}

TEST_CASE("an entry of a workload is a call with dense operands") {
  Request request{.a = dense(48, 32, 3, Layout::row, DType::uint8),
                  .b = dense(32, 16, 3, Layout::col, DType::uint32),
                  .c = dense(48, 16, 3, Layout::row, DType::uint32),
                  .modulus = 2147483647,
                  .a_bits = 4};
  request.a.prepared = true;
  const Problem problem = canonical(request).problem;
  CHECK(problem == parse({{"dtype", "uint32"},
                          {"a_dtype", "U8"},
                          {"shape", " 48 X 16×32"},
                          {"batch", "3"},
                          {"layout", "RCR"},
                          {"modulus", "2147483647"},
                          {"a_bits", "4"},
                          {"prepared", "a"}}));
  const Label label = operation().label(problem);
  CHECK(label.dtype == "uint8*uint32->uint32");
  CHECK(label.shape == "48x16x32");
  CHECK(label.details == "batch=3 b=col a_bits=4 modulus_bits=31 prepared=a");
  CHECK(operation().work(problem).bytes == 3 * (48 * 32 + 4 * 32 * 16 + 4 * 48 * 16));
  CHECK(operation().work(problem).operations == 2 * 3 * 48 * 16 * 32);

  CHECK(parse({{"dtype", "int8->int32"}, {"shape", "4x8x16"}, {"layout", "col"}}) ==
        parse({{"dtype", "int8*int8->int32"}, {"m", "8"}, {"n", "4"}, {"k", "16"}}));
  CHECK(parse({{"dtype", "int32"}, {"shape", "4x8x16"}, {"batch", "3"}, {"broadcast", "b"}}) ==
        parse({{"dtype", "int32"}, {"shape", "12x8x16"}}));
}

TEST_CASE("a bad entry names its key") {
  const auto refuse = [](const std::string& key, const std::string& value, std::string_view words) {
    Fields fields{{"dtype", "int32"}, {"shape", "4x4x4"}};
    fields[key] = value;
    check_refused([&] { parse(fields); }, words);
  };
  refuse("size", "4", "no key 'size'");
  refuse("dtype", "int33", "'dtype': unknown type 'int33'");
  refuse("shape", "4x4", "'shape' needs MxNxK");
  refuse("shape", "0x4x4", "'shape' needs a whole number from 1");
  refuse("shape", "4000000000x4000000000x1", "overflow");
  refuse("m", "4", "'shape' or 'm'");
  refuse("batch", "-1", "'batch'");
  refuse("layout", "rc", "'layout'");
  refuse("access", "fast", "'access' cannot be 'fast'");
  refuse("modulus", "18446744073709551616", "'modulus'");
  refuse("modulus_bits", "1", "'modulus_bits'");
  refuse("a_bits", "33", "a_bits is 33");
  check_refused([] { parse({{"shape", "4x4x4"}}); }, "'dtype' is missing");
  check_refused([] { parse({{"dtype", "int32"}, {"m", "4"}, {"k", "4"}}); }, "'n' is missing");
}

TEST_CASE("every common problem is distinct and has a variant") {
  for (const DeviceInfo& device : {ScriptedGpu().info(), cpu::device().info()}) {
    const std::vector<Problem> problems = operation().common_problems(device);
    CHECK(problems.size() >= 4);
    for (const Problem& problem : problems) {
      CHECK(std::ranges::count(problems, problem) == 1);
      CHECK_FALSE(refusal(operation().fallback(problem, device), problem, device).has_value());
    }
  }
}
