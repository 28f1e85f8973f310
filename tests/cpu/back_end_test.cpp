#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <cfenv>
#include <limits>
#include <stdexcept>
#include <thread>
#include <utility>
#include <vector>

#include "base/parallel.hpp"
#include "core/memory.hpp"
#include "cpu/cpu.hpp"
#include "cpu/parallel_for.hpp"

namespace tuned::internal::cpu {
namespace {

bool is_aligned(const std::byte* memory) { return reinterpret_cast<uintptr_t>(memory) % kSlotAlignment == 0; }

/// Whether each index ran once, and no two calls shared a seat.
bool covers_every_index() {
  constexpr int kThreads = 4;
  std::vector<int> runs(500);
  std::array<std::atomic<int>, kThreads> seated{};
  parallel_for(std::ssize(runs), kThreads, [&](int64_t index, int seat) {
    runs[index] += ++seated.at(seat);
    --seated.at(seat);
  });
  return std::ranges::count(runs, 1) == std::ssize(runs);
}

/// Runs `action` on the calling thread and on one of the pool, and returns only if both took part.
template <class Action>
void on_two_threads(const Action& action) {
  std::atomic<int> arrived{0};
  parallel_for(2, 2, [&](int64_t /*index*/, int seat) {
    ++arrived;
    arrived.notify_all();
    arrived.wait(1);
    action(seat);
  });
}

TEST_CASE("the host describes itself") {
  const DeviceInfo& info = device().info();
  CHECK_FALSE(info.is_gpu());
  CHECK_FALSE(info.name.empty());
  CHECK_FALSE(info.architecture.empty());
  CHECK(info.processors == available_cores());
  CHECK(info.cache_bytes >= 1 << 15);
  CHECK(device().free_bytes() > 0);
  CHECK(device().free_bytes() <= sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE));
}

TEST_CASE("host memory is aligned, and refused beyond what is free") {
  for (const int64_t bytes : {0, 1, 1000, 1 << 20}) {
    CHECK(is_aligned(allocate(device(), bytes).get()));
    const Loan loan = try_borrow(device(), bytes, nullptr);
    CHECK((loan != nullptr && is_aligned(loan.get())));
  }
  for (const int64_t bytes : {2 * device().free_bytes(), std::numeric_limits<int64_t>::max()}) {
    CHECK_FALSE(try_allocate(device(), bytes));
    CHECK_FALSE(try_borrow(device(), bytes, nullptr));
  }
}

TEST_CASE("a loan that came back serves the next one, until it is trimmed") {
  // The C library maps so large a block afresh each time, which makes it zero.
  constexpr int64_t kBytes = int64_t{48} << 20;
  const auto exchange_mark = [](int64_t bytes) {
    return std::exchange(try_borrow(device(), bytes, nullptr).get()[kBytes / 2], std::byte{7});
  };
  device().trim();
  exchange_mark(kBytes);
  CHECK(exchange_mark(kBytes - 1000) == std::byte{7});
  device().trim();
  CHECK(exchange_mark(kBytes) != std::byte{7});

  const Loan first = try_borrow(device(), 100, nullptr);
  const Loan second = try_borrow(device(), 100, nullptr);
  CHECK((first != second));
}

TEST_CASE("a side stream runs what it times") {
  int runs = 0;
  device().open_side_stream()->time_us(1, [&] { ++runs; });
  CHECK(runs == 1);
}

TEST_CASE("a small job stays on the calling thread") {
  CHECK(threads_for(5, 64) == 1);
  CHECK(threads_for(1e30, 64) == 64);
  int elsewhere = 0;
  const auto caller = std::this_thread::get_id();
  parallel_for(100, 1, [&](int64_t, int) { elsewhere += std::this_thread::get_id() != caller ? 1 : 0; });
  CHECK(elsewhere == 0);
}

TEST_CASE("many threads, and the bodies themselves, may call parallel_for") {
  std::atomic<int> covered{0};
  std::vector<std::jthread> callers(6);
  for (std::jthread& caller : callers) {
    caller = std::jthread([&] { parallel_for(20, 3, [&](int64_t, int) { covered += covers_every_index() ? 1 : 0; }); });
  }
  callers.clear();
  CHECK(covered == 120);
}

TEST_CASE("an exception on a thread of the pool reaches the caller") {
  const auto throw_in_pool = [](int seat) {
    if (seat != 0) throw std::runtime_error("from the pool");
  };
  CHECK_THROWS_WITH(on_two_threads(throw_in_pool), "from the pool");
  CHECK(covers_every_index());
}

TEST_CASE("the pool rounds as the caller does") {
  for (const int mode : {FE_TONEAREST, FE_UPWARD, FE_TONEAREST}) {
    std::fesetround(mode);
    std::array<int, 2> modes{-1, -1};
    on_two_threads([&](int seat) { modes.at(seat) = std::fegetround(); });
    CHECK(modes == std::array{mode, mode});
  }
}

TEST_CASE("the child of a fork gets threads of its own") {
  on_two_threads([](int) {});
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    on_two_threads([](int) {});
    _exit(covers_every_index() ? 0 : 1);
  }
  int status = -1;
  REQUIRE(waitpid(child, &status, 0) == child);
  CHECK(status == 0);
}

}  // namespace
}  // namespace tuned::internal::cpu
