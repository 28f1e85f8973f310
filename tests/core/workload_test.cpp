#include "workload/workload.hpp"

#include <doctest/doctest.h>
#include <nlohmann/json.hpp>

#include "toy.hpp"
#include "workload/json.hpp"

namespace tuned::internal {
namespace {

using doctest::Contains;
using Entries = std::vector<WorkloadEntry>;
using Pairs = std::initializer_list<std::pair<std::string, std::string>>;

struct Reader {
  [[nodiscard]] Entries read(std::string_view text) const { return parse_workload(text, operations); }

  Toy toy;
  std::array<const Operation*, 1> operations{&toy};
};

template <class Unit>
std::string bytes_of(std::basic_string_view<Unit> text, bool big_endian) {
  std::string bytes;
  for (const Unit unit : text) {
    for (std::size_t index = 0; index < sizeof unit; ++index) {
      bytes += static_cast<char>(unit >> (8 * (big_endian ? sizeof unit - 1 - index : index)));
    }
  }
  return bytes;
}

TEST_CASE_FIXTURE(Reader, "a problem goes to text and back") {
  const Problem problem = toy.problem(3, 4, DType::uint64, 18446744073709551557U);
  CHECK(kind_text(problem) == "dtype=uint64 modulus=18446744073709551557");
  CHECK(parse_problem(toy, kind_text(problem), problem.extents) == problem);
  CHECK_THROWS_WITH_AS(parse_problem(toy, "dtype", {}), "'dtype' is no kind of toy", Error);
  CHECK(toy.parse(fields_of(problem)) == problem);
  CHECK(to_string(problem) == "toy uint64 3x4");

  const Entries entries{{problem, 7}, {toy.problem(0, 2)}};
  CHECK(workload_json(entries) == R"([
  {"op": "toy", "dtype": "uint64", "m": 3, "n": 4, "modulus": "18446744073709551557", "calls": 7},
  {"op": "toy", "dtype": "int32", "m": 0, "n": 2}
])");
  CHECK(read(workload_json(entries)) == entries);
  CHECK(read(workload_json(Entries{})).empty());
  CHECK(json_text("\"\\\n\xff") == "\"\\\"\\\\\\n\ufffd\"");
}

TEST_CASE_FIXTURE(Reader, "a workload reads the same however it was saved") {
  for (const std::string_view text : {
           R"([{"op": "toy", "dtype": "int64", "m": 1000, "n": 2}, {"m": 3}])",
           "\xef\xbb\xbf[\r\n{\"dtype\": \"int64\", \"m\": 1000, \"n\": 2},\r\n{\"m\": 3}\r\n]\r\n",
           "{\"dtype\": \"i64\", \"m\": 1000, \"n\": 2}\n\n{\"m\": 3}",
           "{\"dtype\": \"i64\", \"m\": 1000, \"n\": 2},\n{\"m\": 3},\n",
           R"([{"dtype": "i64", "m": 1000, "n": 2}] [{"m": 3}])",
           "```json\n[{\"dtype\": \"i64\", \"m\": 1000, \"n\": 2}, {\"m\": 3}]\n```",
           "# it's \"big\n[{\"dtype\": \"i64\", /* } */ \"m\": 1000, \"n\": 2,}, // ]\r{\"m\": 3}, /**/ ] // end",
           R"([{"OP": "Toy", " DType ": " INT64", "M": "1000", "N": " 2 "}, {"m": 3, "modulus": null}])",
           R"([{"dtype": "int64", "m": 1E+3, "n": 2.0}, {"m": "30e-1"}])",
       }) {
    CAPTURE(std::string(text));
    CHECK(read(text) == Entries{{toy.problem(1000, 2, DType::int64)}, {toy.problem(3, 0)}});
  }
}

TEST_CASE_FIXTURE(Reader, "UTF-16 and UTF-32 are read in both byte orders, with and without a mark") {
  const std::u16string_view narrow = u"\ufeff{\"shape\": \"8×4\", \"note\": \"€😀 // #\"}";
  const std::u32string_view wide = U"\ufeff{\"shape\": \"8×4\", \"note\": \"€😀 // #\"}";
  for (const bool big : {false, true}) {
    for (const std::string& bytes :
         {bytes_of(narrow, big), bytes_of(narrow.substr(1), big), bytes_of(wide, big), bytes_of(wide.substr(1), big)}) {
      CHECK(read(bytes).size() == 1);
      CHECK(std::exchange(toy.given, {}) == Fields{{"shape", "8x4"}, {"note", "€😀 // #"}});
    }
  }
}

TEST_CASE_FIXTURE(Reader, "numbers are rewritten only where that is exact") {
  for (const auto& [typed, plain] :
       Pairs{{"1024.0", "1024"}, {"1.024E3", "1024"}, {"0.0", "0"}, {"1000.000", "1000"}}) {
    CHECK(plain_spelling("m", typed) == plain);
  }
  for (const std::string_view kept :
       {"1.5", "1e-1", "1.000", "1e", "e5", ".", "1e999999999999", "2.305843009213694e18"}) {
    CHECK(plain_spelling("m", kept) == kept);
  }
  CHECK(plain_spelling("shape", " 1e3 × 2X3.0*4 ") == "1000x2x3x4");
  CHECK(plain_spelling("modulus", "18446744073709551557.0") == "18446744073709551557");
  CHECK(plain_spelling("shape", "x2x") == "x2x");
  CHECK(read(R"({"modulus": 18446744073709551557})")[0].problem ==
        toy.problem(0, 0, DType::int32, 18446744073709551557U));
  CHECK(read(R"({"shape": [8, "4", 2.0], "A-Bits": true})").size() == 1);
  CHECK(toy.given == Fields{{"shape", "8x4x2"}, {"a_bits", "true"}});
}

TEST_CASE_FIXTURE(Reader, "the calls of a repeated problem add up") {
  CHECK(read(R"({"m": 1, "calls": 2} {"m": 2} {"m": 1, "calls": "3"} {"m": 1})") ==
        Entries{{toy.problem(1, 0), 5}, {toy.problem(2, 0)}});
  CHECK(read(R"({"calls": 9223372036854775807} {"calls": 1})")[0].calls == INT64_MAX);
}

TEST_CASE_FIXTURE(Reader, "a fault is named with its line, entry and key") {
  for (const auto& each : Pairs{
           {"[{},\n/*\n*/ {\n\"m\": 1.5\n}]", "line 3, entry 2: 'm' cannot be '1.5'"},
           {R"({"modulus": 18446744073709551616})", "'modulus' cannot be '18446744073709551616'"},
           {R"({"op": "conv"})", "entry 1: unknown op 'conv'; the operations are toy"},
           {R"({"m": 1, "M": 2})", "'m' is given twice"},
           {R"({"m": [1]})", "'m' takes one value"},
           {R"({"calls": -1})", "'calls' must be"},
           {R"({"shape": [[1]]})", "'shape' nests too deeply"},
           {R"({"m": {}})", "'m' nests too deeply"},
           {"[{},\n7\n]", "line 2: expected an entry in braces, not \"7\""},
           {"{}\n{\"m\" 1}", "line 2, entry 2: this is not JSON: unexpected number literal; expected ':'"},
           {"[{}", "unexpected end of input"},
           {"{}\n{\"m\": NaN}\n{}", R"(this is not JSON: invalid literal, at "{\"m\": NaN}")"},
           {"{} /* {}", "never ends"},
           {" // nothing", "it is empty"},
           {std::string("{}\0{}", 5), "it is not text"},
           {"\xff\xfe{", "not valid UTF-16"},
           {"\xff\xfe\x01\xdc", "not valid UTF-16"},
       }) {
    CHECK_THROWS_WITH_AS(static_cast<void>(read(each.first)), Contains(each.second.c_str()), Error);
  }
  CHECK_THROWS_WITH(load_workload("/no/such.json", operations), Contains("'/no/such.json': No such file"));
  CHECK_THROWS_WITH(load_workload("/", operations), Contains("Is a directory"));
}

TEST_CASE_FIXTURE(Reader, "input past a limit is refused") {
  std::string keys;
  for (std::size_t index = 0; index <= kMostJsonMembers; ++index) keys += fmt::format("\"k{}\": 1,", index);
  CHECK_THROWS_WITH(static_cast<void>(read(fmt::format("{{{}}}", keys))), Contains("more than 64 keys"));
  CHECK_THROWS_WITH(static_cast<void>(read(fmt::format(R"({{"m": "{:1>257}"}})", ""))), Contains("longer than 256"));
  CHECK_THROWS_WITH(static_cast<void>(read(std::string(1'000'000, '['))), Contains("not another array"));
  CHECK_THROWS_WITH(load_workload("/dev/zero", operations), Contains("limit of 64 MiB"));
}

}  // namespace
}  // namespace tuned::internal
