#include <doctest/doctest.h>

#include "fuzz/parsers.hpp"
#include "support/files.hpp"

namespace tuned::internal::fuzz {
namespace {

TEST_CASE("every seed of the fuzzer is read, and no prefix of it does harm") {
  int seeds = 0;
  for (const auto& file : std::filesystem::directory_iterator(SEEDS_FOLDER)) {
    const std::string text = testing::read_file(file.path());
    CAPTURE(text);
    CHECK(read_with_every_parser(text) > 0);
    for (std::size_t length = 0; length < text.size(); ++length) {
      CHECK_NOTHROW(read_with_every_parser(text.substr(0, length)));
    }
    ++seeds;
  }
  CHECK(seeds > 0);
}

}  // namespace
}  // namespace tuned::internal::fuzz
