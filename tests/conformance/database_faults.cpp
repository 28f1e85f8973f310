#include <doctest/doctest.h>
#include <sys/stat.h>

#include <tuned/tuned.hpp>

#include "support/process.hpp"

namespace tuned::testing {
namespace {

constexpr const char* kChild = "child: 64 cubed of ones";

TEST_CASE(kChild* doctest::skip()) {
  const std::vector<int32_t> ones(64 * 64, 1);
  std::vector<int32_t> product(64 * 64);
  matmul(row_major(ones.data(), 64, 64), row_major(ones.data(), 64, 64), row_major(product.data(), 64, 64));
  CHECK((product == std::vector<int32_t>(64 * 64, 64)));
}

void check_eight_processes(const TemporaryFolder& folder) {
  std::vector<Process> children;
  while (children.size() < 8) {
    children.push_back(start_test_process(kChild, folder / "db", folder / std::to_string(children.size())));
  }
  for (const Process& child : children) CHECK(child.failure().value_or("") == "");
}

TEST_CASE("known: eight processes multiply on one database, then on a truncated one, then on a read-only one") {
  const TemporaryFolder folder;
  check_eight_processes(folder);

  Runtime({.database = folder / "db"})
      .calibrate(R"([{"op": "matmul", "dtype": "int8", "m": 8, "n": 8, "k": 8}])", {.device = kCpu});
  const std::string sound = read_file(folder / "db");
  write_file(folder / "db", sound.substr(0, sound.size() / 3));
  check_eight_processes(folder);

  write_file(folder / "db", sound);
  REQUIRE(chmod((folder / "db").c_str(), 0400) == 0);
  check_eight_processes(folder);
}

}  // namespace
}  // namespace tuned::testing
