// An exact int64 product: tuned at its first call, stored, and then served from the database.
#include <unistd.h>

#include <chrono>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <string>
#include <tuned/tuned.hpp>
#include <vector>

#include "example.hpp"

namespace {

constexpr std::int64_t kSize = 512;
using Values = std::vector<std::int64_t>;

/// The true product, wrapped into 64 bits.
Values schoolbook_product(const Values& a, const Values& b) {
  std::vector<std::uint64_t> c(kSize * kSize);
  for (std::int64_t i = 0; i < kSize; ++i) {
    for (std::int64_t k = 0; k < kSize; ++k) {
      const auto factor = static_cast<std::uint64_t>(a[i * kSize + k]);
      for (std::int64_t j = 0; j < kSize; ++j) c[i * kSize + j] += factor * b[k * kSize + j];
    }
  }
  return {c.begin(), c.end()};
}

/// Multiplies with a new runtime, as a new process would, and returns what served the call.
tuned::Choice multiply(int device, const std::string& database, const Values& a_values, const Values& b_values,
                       const Values& expected) {
  const tuned::Buffer<std::int64_t> a_memory(device, a_values);
  const tuned::Buffer<std::int64_t> b_memory(device, b_values);
  tuned::Buffer<std::int64_t> c_memory(device, Values(kSize * kSize));
  const auto a = tuned::row_major(a_memory.data(), kSize, kSize);
  const auto b = tuned::row_major(b_memory.data(), kSize, kSize);
  const auto c = tuned::row_major(c_memory.data(), kSize, kSize);

  const auto start = std::chrono::steady_clock::now();
  const tuned::Runtime runtime({.database = database, .mode = tuned::Mode::tune});
  runtime.matmul(a, b, c);
  const Values product = c_memory.download();
  const std::chrono::duration<double, std::milli> elapsed = std::chrono::steady_clock::now() - start;

  tuned::Choice choice = runtime.explain(a, b, c);
  std::printf("This runtime's first call took %.1f ms. %s runs %s in %.3f ms: %s.\n", elapsed.count(),
              choice.device.c_str(), choice.variant.c_str(), choice.time_us.value_or(0) / 1e3, choice.reason.c_str());
  confirm(product == expected, "every bit of the product is right");
  return choice;
}

/// So that every run starts with an empty database. A real program keeps its own, or uses the default one.
struct TemporaryFolder {
  std::string path = std::filesystem::temp_directory_path() / "tuned-XXXXXX";

  TemporaryFolder() {
    if (mkdtemp(path.data()) == nullptr) throw std::runtime_error("cannot make the folder " + path);
  }
  ~TemporaryFolder() {
    std::error_code ignored;
    std::filesystem::remove_all(path, ignored);
  }
};

void quick_start(int device) {
  const Values a = random_values<std::int64_t>(kSize * kSize, 1);
  const Values b = random_values<std::int64_t>(kSize * kSize, 2);
  const Values expected = schoolbook_product(a, b);
  const TemporaryFolder folder;
  const std::string database = folder.path + "/calibration.db";

  std::printf("\nint64 %1$ldx%1$ldx%1$ld, with an empty database:\n", kSize);
  const tuned::Choice first = multiply(device, database, a, b, expected);
  confirm(first.origin == tuned::Origin::tuned, "the problem was tuned");

  std::puts("\nThe same again, with that database:");
  const tuned::Choice second = multiply(device, database, a, b, expected);
  confirm(second.origin == tuned::Origin::database && second.variant == first.variant,
          "the stored winner served it, without tuning");
}

}  // namespace

int main() { return run_example(quick_start); }
