#include <atomic>
#include <bit>
#include <cmath>
#include <cstdlib>
#include <limits>
#include <new>
#include <thread>
#include <tuned/tuned.hpp>
#include <vector>

#include "helpers.hpp"

extern "C" tuned_status square_in_c99(const int32_t* a, int32_t* c, uint64_t modulus);
int square_in_cxx17(int value);
void* default_stream_with_per_thread_streams();

using api_test::check_refused;
using tuned::col_major;
using tuned::row_major;
using Ints = std::vector<int>;

namespace {

thread_local int heap_allocations = 0;

tuned::Settings untimed() { return {.database = ":memory:", .mode = tuned::Mode::lookup}; }

struct Untimed {
  tuned::Runtime runtime{untimed()};
  Ints a_values{1, 2, 3, 4};
  Ints c_values{7, 7, 7, 7};
  tuned::Matrix<int> a = row_major(a_values.data(), 2, 2);
  tuned::Matrix<int> c = row_major(c_values.data(), 2, 2);
};

}  // namespace

[[gnu::noinline]] void* operator new(std::size_t bytes) {
  ++heap_allocations;
  if (void* memory = std::malloc(bytes == 0 ? 1 : bytes)) return memory;
  throw std::bad_alloc();
}
[[gnu::noinline]] void* operator new(std::size_t bytes, const std::nothrow_t&) noexcept {
  ++heap_allocations;
  return std::malloc(bytes == 0 ? 1 : bytes);
}
[[gnu::noinline]] void operator delete(void* memory) noexcept { std::free(memory); }
[[gnu::noinline]] void operator delete(void* memory, std::size_t) noexcept { std::free(memory); }

TEST_CASE_FIXTURE(Untimed, "C99 and C++17 callers get their products from the default runtime") {
  tuned::configure(untimed());
  CHECK(square_in_c99(a.data, c.data, 11) == TUNED_OK);
  CHECK(c_values == Ints{7, 10, 4, 0});
  CHECK(square_in_cxx17(-12) == 144);
  CHECK(tuned::misses().find("int32") != std::string::npos);
}

TEST_CASE("each file keeps its own meaning of the null stream") {
  CHECK(std::bit_cast<std::uintptr_t>(default_stream_with_per_thread_streams()) == 2);
  CHECK(tuned::MatmulOptions{}.raw().stream == nullptr);
}

TEST_CASE_FIXTURE(Untimed, "scalars convert without loss") {
  const std::uint64_t one = 1;
  std::uint64_t result = 0;
  const auto scaled = [&](tuned::Scalar alpha, tuned::Natural modulus) {
    runtime.matmul(row_major(&one, 1, 1), row_major(&one, 1, 1), row_major(&result, 1, 1),
                   {.alpha = alpha, .modulus = modulus});
    return result;
  };
  CHECK(scaled(UINT64_MAX - 2, 0) == UINT64_MAX - 2);
  CHECK(scaled(UINT64_MAX, 10) == 5);
  CHECK(scaled(std::int8_t{-1}, 10) == 9);
  CHECK(scaled(INT64_MIN, UINT64_MAX) == INT64_MAX);
  CHECK(scaled(0x1p63, 0) == std::uint64_t{1} << 63);
  CHECK(scaled(-3.0F, std::int64_t{8}) == 5);
  CHECK(scaled(5, 1) == 0);
}

TEST_CASE_FIXTURE(Untimed, "with an addend, beta is 1 unless it is given") {
  const Ints bias{100, 200};
  runtime.matmul(a, a, c, {.addend = row_major(bias.data(), 1, 2)});
  CHECK(c_values == Ints{107, 210, 115, 222});
  runtime.matmul(a, a, c, {.beta = 0, .addend = row_major(bias.data(), 1, 2)});
  CHECK(c_values == Ints{7, 10, 15, 22});
}

TEST_CASE_FIXTURE(Untimed, "an addend broadcasts, and a column-major output is transposed") {
  const Ints bias{100, 200};
  runtime.matmul(a, a, c, {.beta = 1, .addend = row_major(bias.data(), 1, 2)});
  CHECK(c_values == Ints{107, 210, 115, 222});
  runtime.matmul(a, a, c.transposed(), {.alpha = -1, .beta = 2, .addend = row_major(bias.data(), 2, 1)});
  CHECK(c_values == Ints{193, 385, 190, 378});
  runtime.matmul(a, a, c, {.beta = 1, .modulus = 1});
  CHECK(c_values == Ints{0, 0, 0, 0});
}

TEST_CASE_FIXTURE(Untimed, "what is multiplied by zero is not read") {
  const float nan = NAN;
  const float two = 2;
  float result = nan;
  const auto output = row_major(&result, 1, 1);
  runtime.matmul(row_major(&two, 1, 1), row_major(&two, 1, 1), output, {.precision = tuned::Precision::tf32});
  CHECK(result == 4);
  runtime.matmul(row_major(&nan, 1, 1), row_major(&nan, 1, 1), output, {.alpha = 0, .beta = 0.5});
  CHECK(result == 2);
}

TEST_CASE_FIXTURE(Untimed, "k = 0 gives exactly beta addend") {
  const auto after = [&](double before, double alpha, double beta) {
    runtime.matmul(row_major<double>(nullptr, 1, 0), row_major<double>(nullptr, 0, 1), row_major(&before, 1, 1),
                   {.alpha = alpha, .beta = beta});
    return std::bit_cast<std::uint64_t>(before);
  };
  for (const double alpha : {1.0, -1.0, HUGE_VAL, std::nan("")}) {
    CHECK(after(3, alpha, 2) == std::bit_cast<std::uint64_t>(6.0));
    CHECK(after(-0.0, alpha, 1) == std::bit_cast<std::uint64_t>(-0.0));
    CHECK(after(0.0, alpha, 1) == 0);
    CHECK(after(NAN, alpha, 0) == 0);
  }
}

TEST_CASE_FIXTURE(Untimed, "an empty output succeeds, and poses no problem") {
  const auto none = row_major<int>(nullptr, 0, 2);
  runtime.matmul(none, a, none);
  runtime.matmul(a, a, c.batched(0, 4));
  CHECK(c_values == Ints{7, 7, 7, 7});
  CHECK(runtime.explain(none, a, none).variant.empty());
  CHECK(runtime.workspace_bytes(none, a, none) == 0);
  CHECK(runtime.misses().find("int32") == std::string::npos);
}

TEST_CASE_FIXTURE(Untimed, "an output that shares memory with its inputs gets the result of reading them first") {
  api_test::Dice dice;
  for (int round = 0; round < 500; ++round) {
    Ints memory(200);
    for (int& value : memory) value = static_cast<int>(dice.between(-9, 9));
    const auto block = [&](std::int64_t rows, std::int64_t cols) {
      int* const corner = &memory.at(dice.between(0, 40));
      return (dice.one_in(2) ? row_major(corner, rows, cols, 8) : col_major(corner, rows, cols, 8)).batched(2, 64);
    };
    const auto [m, n, k] = std::array{dice.between(1, 5), dice.between(1, 5), dice.between(0, 5)};
    const std::array views{block(m, k), block(k, n), block(m, n), block(m, n)};
    const auto& [x, y, z, other] = views;
    const bool has_addend = dice.one_in(2);

    Ints before = memory;
    Ints expected = memory;
    const auto moved = [&](tuned::Matrix<int> view, Ints& to) {
      view.data = to.data() + (view.data - memory.data());
      return view;
    };
    runtime.matmul(moved(x, before), moved(y, before), moved(z, expected),
                   {.beta = 3, .addend = moved(has_addend ? other : z, before)});
    tuned::MatmulOptions options{.beta = 3, .variant = "cpu"};
    if (has_addend) options.addend = other;
    runtime.matmul(x, y, z, options);
    CAPTURE(round);
    REQUIRE(memory == expected);
  }
}

TEST_CASE_FIXTURE(Untimed, "the way through a temporary keeps the sign of zero") {
  for (const double alpha : {1.0, -1.0}) {
    double zero = 0;
    const auto view = row_major(&zero, 1, 1);
    runtime.matmul(view, view, view, {.alpha = alpha});
    CHECK(std::bit_cast<std::uint64_t>(zero) == std::bit_cast<std::uint64_t>(alpha * 0.0));
  }
}

TEST_CASE_FIXTURE(Untimed, "a prepared operand serves on either side, and follows a refresh") {
  tuned::Prepared prepared = tuned::prepare(a);
  runtime.matmul(prepared, prepared, c);
  CHECK(c_values == Ints{7, 10, 15, 22});
  a_values[3] = 0;
  prepared.refresh_rows(1, 1);
  runtime.matmul(a.transposed(), prepared, c.transposed());
  CHECK(c_values == Ints{10, 2, 2, 4});
}

TEST_CASE_FIXTURE(Untimed, "a warm call allocates nothing") {
  const tuned::Prepared prepared = tuned::prepare(a);
  const auto calls = [&] {
    const int before = heap_allocations;
    runtime.matmul(a, a, c);
    runtime.matmul(a, prepared, c.transposed(), {.beta = 1, .modulus = 11});
    return heap_allocations - before;
  };
  CHECK(calls() > 0);
  CHECK(calls() == 0);
}

TEST_CASE_FIXTURE(Untimed, "calibrating the misses serves them") {
  runtime.matmul(a, a.transposed(), c);
  CHECK(runtime.explain(a, a.transposed(), c).origin == tuned::Origin::guess);
  const std::string misses = runtime.misses();

  runtime.configure({.database = ":memory:", .mode = tuned::Mode::strict});
  check_refused([&] { runtime.matmul(a, a.transposed(), c); }, "tuner", tuned::ErrorCode::not_tuned);
  runtime.calibrate(misses, {.device = tuned::kCpu});
  runtime.matmul(a, a.transposed(), c, {.alpha = 2});
  CHECK(c_values == Ints{10, 22, 22, 50});
  const tuned::Choice choice = runtime.explain(a, a.transposed(), c);
  CHECK(choice.variant.starts_with("cpu"));
  CHECK(choice.time_us.has_value());

  check_refused([&] { runtime.calibrate(R"([{"dtype": "int32"}])", {.device = tuned::kCpu}); }, "'m' is missing");
  check_refused([&] { runtime.calibrate(misses, {.device = -2}); }, "no device -2");
  check_refused([] { tuned::load_workload("no such workload.json"); }, "no such workload.json");
}

TEST_CASE_FIXTURE(Untimed, "configuring is safe beside calls in flight") {
  std::atomic<int> calls = 0;
  std::atomic<int> wrong = 0;
  const auto multiply = [&] {
    for (; calls < 2000; ++calls) {
      Ints result(4);
      runtime.matmul(a, a, row_major(result.data(), 2, 2));
      wrong += result != Ints{7, 10, 15, 22} ? 1 : 0;
    }
  };
  {
    const std::jthread first(multiply);
    const std::jthread second(multiply);
    while (calls < 2000) runtime.configure(untimed());
  }
  CHECK(wrong == 0);
}

TEST_CASE("a buffer keeps what is uploaded, and refuses what does not fit") {
  tuned::Buffer<int> buffer(tuned::kCpu, Ints{1, 2, 3});
  buffer.upload({8, 9}, 1);
  check_refused([&] { buffer.upload({8, 9}, 2); }, "2 elements from index 2 do not fit a buffer of 3");
  CHECK(buffer.download() == Ints{1, 8, 9});
  CHECK(tuned::Buffer<int>(tuned::kCpu, 0).download().empty());
  check_refused([] { (void)tuned::Buffer<int>(tuned::kCpu, -1); }, "negative");
  check_refused([] { (void)tuned::Buffer<int>(tuned::kCpu, SIZE_MAX / 2); }, "room", tuned::ErrorCode::out_of_memory);
  check_refused([] { (void)tuned::Buffer<char>(tuned::kCpu, SIZE_MAX); }, "room", tuned::ErrorCode::out_of_memory);
}
