#include <doctest/doctest.h>

#include <algorithm>
#include <cstring>

#include "conformance/suite/target.hpp"
#include "gpu/driver.hpp"

namespace tuned::testing {
namespace {

using enum DType;

constexpr int64_t kLargeSide = 65537;  // its square is past 2^32
constexpr int64_t kPeriod = 251;

/// kLargeSide rows, of which row i is all i mod kPeriod.
Buffer<uint8_t> counting_rows(int64_t cols) {
  Buffer<uint8_t> rows(target().device, kLargeSide * cols);
  std::vector<uint8_t> period(kPeriod * cols);
  for (int64_t row = 0; row < kPeriod; ++row) std::fill_n(&period[row * cols], cols, row);
  rows.upload(period);
  for (std::size_t done = period.size(); done < rows.size(); done *= 2) {
    driver("cuMemcpyAsync", rows.data() + done, rows.data(), std::min(done, rows.size() - done), nullptr);
  }
  return rows;
}

template <class T>
void poison(Buffer<T>& buffer) {
  driver("cuMemsetD8Async", buffer.data(), uint8_t{0xA5}, buffer.size() * sizeof(T), nullptr);
}

TEST_CASE("large: an input of more than 2^32 elements") {
  Buffer<uint8_t> a = counting_rows(kLargeSide);
  Buffer<uint8_t> b(0, std::vector<uint8_t>(kLargeSide, 1));
  Buffer<int32_t> c(0, kLargeSide);
  const Case call = dense_case({uint8, uint8, int32}, {kLargeSide, 1, kLargeSide});
  for (const Trial& trial : for_each_strategy({call}, target().info, call)) {
    poison(c);
    shared_runtime().matmul(row_major(a.data(), kLargeSide, kLargeSide), row_major(b.data(), kLargeSide, 1),
                            row_major(c.data(), kLargeSide, 1), {.variant = trial.variant});
    const std::vector<int32_t> result = c.download();
    int64_t right_rows = 0;
    while (right_rows < kLargeSide && result[right_rows] == kLargeSide * (right_rows % kPeriod)) ++right_rows;
    CHECK_MESSAGE(right_rows == kLargeSide, trial.variant);
  }
}

/// Whether every 16th period of rows of C, and the last rows, which lie past 2^32 elements, are as `period`.
bool repeats(const Buffer<uint8_t>& c, const std::vector<uint8_t>& period) {
  std::vector<uint8_t> found(period.size());
  const auto matches_at = [&](std::size_t first) {
    const std::size_t bytes = std::min(period.size(), c.size() - first);
    detail::check(tuned_download(0, found.data(), c.data() + first, bytes));
    return std::memcmp(found.data(), period.data(), bytes) == 0;
  };
  for (std::size_t first = 0; first < c.size(); first += 16 * period.size()) {
    if (!matches_at(first)) return false;
  }
  return matches_at(c.size() / period.size() * period.size());
}

TEST_CASE("large: an output of more than 2^32 elements") {
  std::vector<uint8_t> b_values(2 * kLargeSide, 1);
  std::vector<uint8_t> period(kPeriod * kLargeSide);
  for (int64_t col = 0; col < kLargeSide; ++col) {
    b_values[col] = static_cast<uint8_t>(col % 241);
    for (int64_t row = 0; row < kPeriod; ++row)
      period[row * kLargeSide + col] = static_cast<uint8_t>(row * (col % 241 + 1));
  }
  Buffer<uint8_t> a = counting_rows(2);
  Buffer<uint8_t> b(0, b_values);
  Buffer<uint8_t> c(0, kLargeSide * kLargeSide);
  const Case call = dense_case({uint8}, {kLargeSide, kLargeSide, 2});
  for (const Trial& trial : for_each_strategy({call}, target().info, call)) {
    poison(c);
    shared_runtime().matmul(row_major(a.data(), kLargeSide, 2), row_major(b.data(), 2, kLargeSide),
                            row_major(c.data(), kLargeSide, kLargeSide), {.variant = trial.variant});
    CHECK_MESSAGE(repeats(c, period), trial.variant);
  }
}

TEST_CASE("large: the best guess for the sizes that the library is built for, every element checked") {
  std::vector<Trial> trials;
  for (const Arithmetic& arithmetic : {Arithmetic{int32},
                                       {int64},
                                       {int16},
                                       {int8, int8, int32},
                                       {uint32, uint32, uint32, 0x7FFFFFFF},
                                       {uint64, uint64, uint64, 0xFFFFFFFF00000001}}) {
    trials.push_back({dense_case(arithmetic, {4096, 4096, 4096})});
  }
  for (const Sizes& sizes : {Sizes{4097, 4095, 4099},
                             {1024, 1024, 1024},
                             {4096, 1, 4096},
                             {4096, 16, 4096},
                             {16, 16, 1 << 20},
                             {64, 64, 64, 512}}) {
    trials.push_back({dense_case({int32}, sizes)});
  }
  check_trials(trials);
}

TEST_CASE("large: multiply takes more than 2^32 elements") {
  Buffer<uint8_t> x = counting_rows(kLargeSide);
  Buffer<uint8_t> out(0, x.size());
  std::vector<uint8_t> row(kLargeSide);
  for (const char* variant : {"native{grid_stride=1}", "native{grid_stride=1048576}"}) {
    for (const int64_t shift : {int64_t{0}, kLargeSide}) {  // a row further on is aligned differently
      poison(out);
      const int64_t rows = kLargeSide - shift / kLargeSide;
      shared_runtime().multiply(x.data(), x.data() + shift, out.data(), rows * kLargeSide, {.variant = variant});
      for (const int64_t at : {int64_t{0}, int64_t{2}, kLargeSide / 2 - 1, kLargeSide / 2, rows - 2, rows - 1}) {
        detail::check(tuned_download(0, row.data(), out.data() + at * kLargeSide, kLargeSide));
        const auto product = static_cast<uint8_t>(at % kPeriod * ((at + shift / kLargeSide) % kPeriod));
        CHECK_MESSAGE(std::ranges::count(row, product) == kLargeSide, std::string(variant), ", shift ", shift, ", row ",
                      at);
      }
    }
  }
}

}  // namespace
}  // namespace tuned::testing
