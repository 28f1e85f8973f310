#include <doctest/doctest.h>

#include <algorithm>
#include <atomic>

#include "base/parallel.hpp"
#include "base/text.hpp"
#include "kernel_templates/embedded.hpp"
#include "toy.hpp"

namespace tuned::internal {
namespace {

using doctest::Contains;

TEST_CASE("a variant is read in any order and spacing, and printed in one") {
  const Toy toy;
  const Variant variant = parse_variant(toy, " tiled { depth = 2, tile=16 } ");
  CHECK(to_string(variant) == "tiled{tile=16,depth=2}");
  CHECK(parse_variant(toy, to_string(variant)) == variant);
  CHECK(is_complete(variant));
  CHECK(!is_complete(parse_variant(toy, "tiled{tile=16}")));
  CHECK(to_string(parse_variant(toy, "tiled{}")) == "tiled");
  CHECK(matches(variant, parse_variant(toy, "tiled{tile=16}")));
  CHECK(!matches(variant, parse_variant(toy, "tiled{tile=8}")));
}

TEST_CASE("a stored variant outlives an axis that was added or removed") {
  const Toy toy;
  CHECK(to_string(parse_stored_variant(toy, "tiled{tile=16}")) == "tiled{tile=16,depth=1}");
  CHECK(to_string(parse_stored_variant(toy, "tiled{gone=3,depth=2,tile=32}")) == "tiled{tile=32,depth=2}");
  CHECK_THROWS_AS(parse_stored_variant(toy, "tiled{tile=17}"), Error);
}

TEST_CASE("comments and layout are no part of a template's code") {
  CHECK(without_layout("// About f.\nint f(int x,\n      int y);  // x\n\n") == without_layout("int f(int x, int y);"));
  CHECK(without_layout("a / b") != without_layout("a / c"));
  for (const auto& [name, text] : kernels::templates()) {
    for (const std::string_view line : split(text, '\n')) {
      const std::string_view code = line.substr(0, line.find("//"));
      CHECK_MESSAGE(std::ranges::count(code, '"') % 2 == 0, "// within a string in ", name);
    }
  }
}

TEST_CASE("a variant outside its space is refused, with the choices") {
  const Toy toy;
  for (const auto& each :
       std::initializer_list<std::pair<const char*, const char*>>{{"", "no strategy ''"},
                                                                  {"fast", "no strategy 'fast'; it has tiled"},
                                                                  {"tiled{width=8}", "it has tile, depth"},
                                                                  {"tiled{tile=9}", "it takes 8, 16, 32"},
                                                                  {"tiled{tile=8;}", "cannot be '8;'"},
                                                                  {"tiled{tile}", "expected name=value"},
                                                                  {"tiled{", "closing brace"},
                                                                  {"tiled{tile=8,tile=16}", "sets tile twice"}}) {
    CHECK_THROWS_WITH_AS(parse_variant(toy, each.first), Contains(each.second), Error);
  }
}

TEST_CASE("ranking keeps the accepted variants, the lowest estimate first") {
  const Toy toy;
  const auto names = [](const std::vector<Estimate>& ranked) {
    std::string text;
    for (const Estimate& estimate : ranked) text += to_string(estimate.variant);
    return text;
  };
  CHECK(names(rank_variants(toy.problem(16, 1), {})) ==
        "tiled{tile=16,depth=1}tiled{tile=16,depth=2}tiled{tile=8,depth=1}tiled{tile=8,depth=2}");
  CHECK(names(rank_variants(parse_variant(toy, "tiled{depth=2}"), toy.problem(8, 1), {})) == "tiled{tile=8,depth=2}");
  const Variant widest = parse_variant(toy, "tiled{tile=32,depth=1}");
  CHECK(refusal(widest, toy.problem(0, 1), {}) == "empty");
  CHECK(refusal(widest, toy.problem(31, 1), {}) == "too wide");
  CHECK(!refusal(widest, toy.problem(32, 1), {}));
}

TEST_CASE("a type's name tells its size and sign, and reads back") {
  for (int value = TUNED_INT8; value <= TUNED_FLOAT64; ++value) {
    const auto type = static_cast<DType>(value);
    const std::string_view name = name_of(type);
    CHECK(parse_dtype(name) == type);
    CHECK(parse_dtype(short_name_of(type)) == type);
    CHECK(name.ends_with(std::to_string(size_bits(type))));
    CHECK(is_signed(type) == !name.starts_with('u'));
    CHECK(is_integer(type) == (name.find("int") != std::string_view::npos));
  }
  CHECK(parse_dtype(" BF16\r") == DType::bfloat16);
  CHECK(integer_type(8, true) == DType::int8);
  CHECK(integer_type(9, false) == DType::uint16);
  CHECK(integer_type(64, true) == DType::int64);
  CHECK_THROWS_WITH_AS(parse_dtype("int33"), Contains("'int33'; the types are int8, "), Error);
}

TEST_CASE("a kernel's source holds its config, and a plan holds each source once") {
  const auto source = [](int tile) {
    return KernelConfig()
        .number("kTile", tile)
        .flag("kWide", true)
        .type("A", DType::uint8)
        .instantiate("folder/some_core");
  };
  CHECK(source(8).entry == "tuned_some_core");
  for (const char* part :
       {"#include \"folder/some_core.cuh\"", "SomeCore<", "kTile = 8;", "kWide = true;", "using A = u8;"}) {
    CHECK(source(8).text.c_str() == Contains(part));
  }
  Plan plan;
  CHECK(plan.add_kernel(source(8)) == 0);
  CHECK(plan.add_kernel(source(16)) == 1);
  CHECK(plan.add_kernel(source(8)) == 0);
}

TEST_CASE("the templates of a source include those that it reaches through others, each once") {
  const auto found =
      included_templates({"", "#include \"matmul/output.cuh\"\n#include \"common/view.cuh\"\n#include \"none.cuh\"\n"});
  for (const std::string_view name : {"matmul/output.cuh", "common/view.cuh", "common/types.cuh"}) {
    const auto all = kernels::templates();
    CHECK(std::ranges::count(found, std::ranges::find(all, name, &kernels::Template::name)->text) == 1);
  }
  CHECK(included_templates({"", "int x;"}).empty());
}

TEST_CASE("parallel jobs all run, even after one has thrown") {
  std::atomic<std::size_t> done = 0;
  const auto job = [&](std::size_t index) {
    done += std::size_t{1} << index;
    if (index == 3) fail(ErrorCode::compile_error, "job {}", index);
  };
  CHECK_THROWS_WITH_AS(run_in_parallel(20, job), "job 3", Error);
  CHECK(done == (std::size_t{1} << 20) - 1);
}

}  // namespace
}  // namespace tuned::internal
