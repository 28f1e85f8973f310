// The parts of a call that only a GPU reaches, with the real dispatcher and strategies.
#include <algorithm>
#include <list>
#include <tuned/tuned.hpp>
#include <vector>

#include "api/matmul_call.hpp"
#include "helpers.hpp"
#include "scripted_gpu.hpp"

using tuned::row_major;

namespace {

constexpr std::int64_t kSize = 300;

struct OnGpu {
  api_test::ScriptedGpu gpu;
  tuned::internal::Dispatcher dispatcher{{.mode = tuned::internal::Mode::lookup}};
  tuned::internal::Dispatcher checking{{.mode = tuned::internal::Mode::lookup, .check = true}};
  bool checks = false;
  std::vector<int> a_values = std::vector(kSize * kSize, 1);
  std::vector<int> c_values = a_values;
  tuned::Matrix<int> a = row_major(a_values.data(), kSize, kSize);
  tuned::Matrix<int> c = row_major(c_values.data(), kSize, kSize);

  void run(const tuned::Input& x, const tuned::Input& y, const tuned::Output& z, const tuned::MatmulOptions& options) {
    gpu.launched.clear();
    const tuned_matmul_options given = options.raw();
    tuned::internal::MatmulCall(&x.raw(), &y.raw(), &z.raw(), &given).run(checks ? checking : dispatcher, gpu);
  }
  [[nodiscard]] auto launches(const char* entry) const { return std::ranges::count(gpu.launched, entry); }
};

/// Lends odd addresses, and takes back only those.
struct Lender {
  bool full = false;
  int loans = 0;
  std::list<std::vector<char>> blocks{};

  static void* borrow(void* context, std::size_t bytes, void* /*stream*/) {
    auto& lender = *static_cast<Lender*>(context);
    if (lender.full) return nullptr;
    ++lender.loans;
    return &lender.blocks.emplace_back(bytes + 1)[1];
  }
  static void give_back(void* context, void* data, void* /*stream*/) {
    static_cast<Lender*>(context)->blocks.remove_if([&](const auto& block) { return &block[1] == data; });
  }
};

}  // namespace

TEST_CASE_FIXTURE(OnGpu, "one packed form serves any size of the other operand") {
  const tuned::Prepared prepared = tuned::prepare(a);
  run(a, prepared, c, {.variant = "limbs"});
  CHECK(launches("tuned_pack") == 2);
  const std::size_t bytes = prepared.memory_bytes();
  CHECK(bytes >= sizeof(int) * kSize * kSize);

  run(row_major(a.data, 200, kSize), prepared, row_major(c.data, 200, kSize), {.variant = "limbs"});
  CHECK(launches("tuned_pack") == 1);
  CHECK(prepared.memory_bytes() == bytes);

  run(a, prepared, c.transposed(), {.variant = "limbs"});
  CHECK(prepared.raw()->transposed.memory_bytes() > 0);
}

TEST_CASE_FIXTURE(OnGpu, "an operand that cannot be packed runs as if it were not prepared") {
  run(a, a, c, {.variant = "limbs"});
  const std::vector<std::string> unprepared = gpu.launched;
  const tuned::Prepared prepared = tuned::prepare(a);
  for (bool* obstacle : {&gpu.full, &gpu.capturing}) {
    *obstacle = true;
    run(prepared, prepared, c, {.variant = "limbs"});
    CHECK(gpu.launched == unprepared);
    CHECK(prepared.memory_bytes() == 0);
    *obstacle = false;
  }
}

TEST_CASE_FIXTURE(OnGpu, "the copy from a temporary ignores the forced variant") {
  run(a, a, c, {.variant = "limbs"});
  const std::size_t steps = gpu.launched.size();
  run(a, a, a, {.variant = "limbs"});
  CHECK(gpu.launched.size() == steps + 1);
}

TEST_CASE_FIXTURE(OnGpu, "the caller's allocator lends the workspace and the temporary, but not to a graph") {
  Lender lender;
  const tuned_allocator allocator{sizeof allocator, &lender, Lender::borrow, Lender::give_back};
  run(a, a, c, {.variant = "limbs", .allocator = &allocator});
  CHECK(lender.loans == 1);
  run(a, a, a, {.variant = "limbs", .allocator = &allocator});
  CHECK(lender.loans == 3);

  gpu.capturing = true;
  run(a, a, a, {.variant = "limbs", .allocator = &allocator});
  CHECK(lender.loans == 3);
  CHECK(lender.blocks.empty());
}

TEST_CASE_FIXTURE(OnGpu, "a call does without what its allocator cannot lend") {
  Lender lender{.full = true};
  tuned_allocator allocator{sizeof allocator, &lender, Lender::borrow, Lender::give_back};
  run(a, a, c, {.allocator = &allocator});
  CHECK(!gpu.launched.empty());
  CHECK(launches("tuned_pack") == 0);
  api_test::check_refused([&] { run(a, a, a, {.allocator = &allocator}); }, "temporary",
                          tuned::ErrorCode::out_of_memory);

  allocator.borrow = nullptr;
  api_test::check_refused([&] { run(a, a, c, {.allocator = &allocator}); }, "borrow",
                          tuned::ErrorCode::invalid_argument);
}

TEST_CASE_FIXTURE(OnGpu, "the promise kernel finds the first offender, and is skipped under capture") {
  checks = true;
  run(a, a, c, {.a_bits = 2, .b_bits = 2});
  CHECK(launches("tuned_promise") == 2);

  a_values[299 * kSize + 7] = 2;
  a_values[299 * kSize + 8] = 3;
  api_test::check_refused([&] { run(a, a, c, {.b_bits = 2}); }, "b holds 2 at row 299, column 7",
                          tuned::ErrorCode::broken_promise);
  CHECK(gpu.launched.size() == 1);
  CHECK(gpu.allocations == 0);

  gpu.capturing = true;
  run(a, a, c, {.b_bits = 2});
  CHECK(launches("tuned_promise") == 0);
}
