// Element-wise products through the C interface, against multiply/reference.hpp, which tests/api checks.
#include <doctest/doctest.h>

#include <algorithm>
#include <array>
#include <cstring>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "check/values.hpp"
#include "conformance/suite/target.hpp"
#include "multiply/reference.hpp"
#include "support/random.hpp"
#include "support/runner.hpp"

namespace tuned::testing {
namespace {

using enum DType;
using internal::multiply::Result;
using Bytes = std::vector<uint8_t>;

constexpr int kX = 0;
constexpr int kY = 1;
constexpr int kLow = 2;
constexpr int kHigh = 3;

/// What decides the kernel. Each runs with many counts, addresses and launch shapes.
struct Series {
  DType type;
  Result result;
  bool shifted;
  bool double_fma = false;
  int vector_bytes = 16;
  int loads = 1;
  std::vector<uint64_t> moduli{0};
};

/// One call. Each array ends with its allocation, or is followed by guard bytes; and has them in front.
class Product {
 public:
  Product(const Series& series, uint64_t modulus, int64_t count, Random& random)
      : series_(series), size_(size_bytes(series.type)), modulus_(modulus), count_(count) {
    const int64_t lanes = 16 / size_;
    const int64_t common = random.one_in(3) ? 0 : random.between(0, 10 * lanes);
    for (int array = 0; array < 4; ++array) {
      starts_.at(array) = size_ * (common + (series.shifted ? random.between(0, lanes - 1) : 0));
      images_.at(array).resize(starts_.at(array) + count * size_ + (array >= kLow ? 64 : 0), 0xA5);
    }
    if (series.shifted && starts_[kX] == starts_[kY])
      images_[kY].resize(images_[kY].size() + size_), starts_[kY] += size_;
    for (int64_t at = 0; at < count; ++at) {
      for (const int input : {kX, kY}) set(images_, input, at, value(random));
    }
    if (random.one_in(3)) (random.one_in(2) ? low_ : high_) = kX;
    if (random.one_in(3)) (low_ == kX ? high_ : low_) = kY;
  }

  /// Empty if all is right.
  [[nodiscard]] std::string run(const std::string& variant) const {
    std::vector<Buffer<uint8_t>> buffers;
    for (const Bytes& image : images_) buffers.emplace_back(target().device, image);
    const auto data = [&](int array) { return buffers.at(array).data() + starts_.at(array); };
    const tuned_multiply_options options{sizeof options, modulus_, nullptr, variant.c_str()};
    const auto type = static_cast<int32_t>(series_.type);
    tuned_runtime* runtime = shared_runtime().raw();
    detail::check(has_high() ? tuned_multiply_wide(runtime, type, data(kX), data(kY), has_low() ? data(low_) : nullptr,
                                                   data(high_), count_, &options)
                             : tuned_multiply(runtime, type, data(kX), data(kY), data(low_), count_, &options));
    Images found;
    for (int array = 0; array < 4; ++array) found.at(array) = buffers.at(array).download();
    const Images wanted = expected(found);
    for (int array = 0; array < 4; ++array) {
      const auto at = std::ranges::mismatch(found.at(array), wanted.at(array)).in1 - found.at(array).begin();
      if (at == std::ssize(found.at(array))) continue;
      return fmt::format("byte {} of array {} is wrong: count {}, modulus {}, starts {} {} {} {}, outputs {} {}",
                         at - starts_.at(array), array, count_, modulus_, starts_[0], starts_[1], starts_[2],
                         starts_[3], low_, high_);
    }
    return "";
  }

 private:
  using Images = std::array<Bytes, 4>;

  [[nodiscard]] bool has_low() const { return series_.result != Result::high; }
  [[nodiscard]] bool has_high() const { return series_.result == Result::high || series_.result == Result::both; }

  uint64_t value(Random& random) const {
    const uint64_t near = random.between(-2, 2);
    return random.pick<uint64_t>({random.word(), random.word(), internal::edge_bytes(random.word()), near,
                                  modulus_ + near, near - modulus_, near + (uint64_t{1} << (8 * size_ - 1))});
  }

  [[nodiscard]] uint64_t get(const Images& images, int array, int64_t at) const {
    uint64_t bits = 0;
    std::memcpy(&bits, &images.at(array)[starts_.at(array) + at * size_], size_);
    return bits;
  }
  void set(Images& images, int array, int64_t at, uint64_t bits) const {
    std::memcpy(&images.at(array)[starts_.at(array) + at * size_], &bits, size_);
  }

  /// Where it must be a NaN, any that was found will do.
  [[nodiscard]] Images expected(const Images& found) const {
    using internal::multiply::is_nan;
    Images images = images_;
    for (int64_t at = 0; at < count_; ++at) {
      const auto [first, second] = internal::multiply::reference_product(series_.type, series_.result, modulus_,
                                                                         get(images_, kX, at), get(images_, kY, at));
      const bool any_nan = is_nan(series_.type, first) && is_nan(series_.type, get(found, low_, at));
      set(images, has_low() ? low_ : high_, at, any_nan ? get(found, low_, at) : first);
      if (series_.result == Result::both) set(images, high_, at, second);
    }
    return images;
  }

  Series series_;
  int size_;
  uint64_t modulus_;
  int64_t count_;
  Images images_;
  std::array<int64_t, 4> starts_{};  ///< in bytes
  int low_ = kLow;
  int high_ = kHigh;
};

std::string variant_for(const Series& series, Random& random) {
  if (!target().info.is_gpu()) return fmt::format("cpu{{block_kib=16,double_fma={}}}", series.double_fma ? 1 : 0);
  return fmt::format("{}{{threads={},vector_bytes={},loads={},grid_stride={}}}",
                     series.double_fma ? "double_fma" : "native", random.pick({128, 256, 512}), series.vector_bytes,
                     series.loads, random.pick({1, 8, 1 << 20}));
}

std::string fault_of(const Series& series, Random random) {
  std::vector<int64_t> counts{1, 2, 17, 127, 128, 129, 160, 161, 1000, 4097};
  while (counts.size() < std::max<std::size_t>(16, 4 * series.moduli.size())) counts.push_back(random.between(1, 3000));
  // Past one pass of a grid that is sized to the GPU, where that is affordable; or past a block of the CPU's.
  const int64_t per_thread = series.loads * series.vector_bytes / size_bytes(series.type);
  const int64_t longest = target().info.is_gpu() ? per_thread * target().info.processors * 2100 + 3 : 40'003;
  if (longest < (target().effort.thorough ? 2'500'000 : 40'000)) counts.push_back(longest);
  for (std::size_t turn = 0; turn < counts.size(); ++turn) {
    const bool is_last = turn + 1 == counts.size();
    std::string variant = variant_for(series, random);
    if (is_last && target().info.is_gpu()) variant.replace(variant.rfind('='), std::string::npos, "=1048576}");
    try {
      const Product product(series, series.moduli[turn % series.moduli.size()], counts[turn], random);
      if (const std::string fault = product.run(variant); !fault.empty()) return variant.append(": ").append(fault);
    } catch (const Error& error) {
      return variant + ": " + error.what();
    }
  }
  return "";
}

/// Both sides of each bound, where the type has room for them.
std::vector<uint64_t> moduli_for(DType type, bool double_fma) {
  const int bits = size_bits(type) - (is_signed(type) ? 1 : 0);
  const uint64_t least = double_fma && size_bits(type) == 32 ? (1 << 14) + 1 : 1;
  const uint64_t most = double_fma && bits > 50 ? uint64_t{1} << 50 : bits == 64 ? ~uint64_t{0} : uint64_t{1} << bits;
  std::vector<uint64_t> moduli{least, least + 1, least + 2, most / 2, most / 2 + 1, most - 27, most - 1, most};
  if (!double_fma && bits > 14) moduli.push_back(1 << 14);
  if (!double_fma && bits > 50) moduli.push_back((uint64_t{1} << 50) + 1);
  return moduli;
}

bool exists(DType type, Result result, bool double_fma) {
  if (result == Result::low) return !double_fma;
  return is_integer(type) && (!double_fma || result == Result::remainder || size_bits(type) < 64);
}

std::vector<Series> every_series(Random& random) {
  std::vector<Series> all;
  for (int code = TUNED_INT8; code <= TUNED_FLOAT64; ++code) {
    const auto type = static_cast<DType>(code);
    for (const Result result : {Result::low, Result::high, Result::both, Result::remainder}) {
      for (const bool double_fma : {false, true}) {
        if (!exists(type, result, double_fma)) continue;
        Series series{type,
                      result,
                      random.one_in(2),
                      double_fma,
                      random.pick({size_bits(type) == 64 ? 8 : 4, 8, 16, 16}),
                      random.pick({1, 2, 4})};
        if (result == Result::remainder) series.moduli = moduli_for(type, double_fma);
        all.push_back(series);
      }
    }
  }
  return all;
}

TEST_CASE("multiply: types, results, methods, counts, addresses and aliases") {
  Random random(test_seed());
  // Every way to move data, for every size of element; then the arithmetic, of which a slow back end takes a sample.
  std::vector<Series> all{{int8, Result::both, true},
                          {uint16, Result::both, true, false, 16, 2},
                          {int32, Result::both, true, true, 8, 1},
                          {int64, Result::both, true},
                          {uint8, Result::low, true, false, 4, 4},
                          {float16, Result::low, false, false, 16, 4},
                          {int64, Result::remainder, false, true, 8, 2, moduli_for(int64, true)}};
  for (const Series& series : every_series(random)) {
    if (target().effort.thorough || random.one_in(16)) all.push_back(series);
  }
  const bool lacks_fma = !target().info.is_gpu() && target().info.architecture != "avx2";
  std::erase_if(all, [&](const Series& series) { return series.double_fma && lacks_fma; });
  std::vector<std::string> faults(all.size());
  const uint64_t seed = random.word();
  internal::run_in_parallel(all.size(), [&](std::size_t job) { faults[job] = fault_of(all[job], Random(seed + job)); });
  for (std::size_t job = 0; job < all.size(); ++job) {
    CHECK_MESSAGE(faults[job].empty(), fmt::format("{}, result {}: {}", name_of(all[job].type),
                                                   static_cast<int>(all[job].result), faults[job]));
  }
}

TEST_CASE("multiply: uint16 is not promoted to an int that overflows") {
  Buffer<uint16_t> x(target().device, std::vector<uint16_t>(100, 65535));
  Buffer<uint16_t> high(target().device, 100);
  shared_runtime().multiply_wide(x.data(), x.data(), nullptr, high.data(), 100);
  shared_runtime().multiply(x.data(), x.data(), x.data(), 100);
  CHECK(x.download() == std::vector<uint16_t>(100, 1));
  CHECK(high.download() == std::vector<uint16_t>(100, 65534));
}

TEST_CASE("multiply: the first call, on an empty cache, multiplies the caller's data once") {
  const Runtime runtime({.database = ":memory:", .mode = Mode::tune});
  // The second count is worth a search, which the emulator cannot afford.
  for (const std::size_t count : {2, target().effort.thorough ? 3 << 20 : 4}) {
    std::vector<int32_t> values(count);
    for (std::size_t at = 0; at < count; ++at) values[at] = at % 2 == 0 ? 3 : 4;
    Buffer<int32_t> y(target().device, values);
    const Buffer<int32_t> x(target().device, std::vector<int32_t>(count, 2));
    runtime.multiply(x.data(), y.data(), y.data(), count);
    for (std::size_t at = 0; at < count; ++at) values[at] = at % 2 == 0 ? 6 : 8;
    CHECK((y.download() == values));
    if (count > 4)
      CHECK(runtime.explain_multiply(x.data(), y.data(), y.data(), count - 1'000'000).origin == Origin::tuned);
  }
}

}  // namespace
}  // namespace tuned::testing
