// `bench_database [cpu|GPU]`: what a first call costs with 100,000 stored problems, and how merge time grows.
#include <fmt/core.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <cstdio>
#include <ctime>
#include <filesystem>
#include <functional>
#include <random>
#include <tuned/tuned.hpp>

#include "cache/database.hpp"

namespace {

using tuned::cache::Contents;
using tuned::cache::Database;
using tuned::cache::Extents;

constexpr int kProblems = 100'000;
constexpr std::size_t kCandidates = 10;
constexpr int kRounds = 5;
constexpr double kFirstCallLimitMs = 50;

/// The processor's time tells what a busy machine hides.
struct Cost {
  double wall_ms = 0;
  double processor_ms = 0;
};

Cost cost_of(const std::function<void()>& work) {
  const auto start = std::chrono::steady_clock::now();
  const std::clock_t first_tick = std::clock();
  work();
  return {std::chrono::duration<double, std::milli>(std::chrono::steady_clock::now() - start).count(),
          1e3 * static_cast<double>(std::clock() - first_tick) / CLOCKS_PER_SEC};
}

/// The least of what `work` returns in some new processes. This one never starts CUDA, so it can fork.
Cost least_in_children(int rounds, const std::function<Cost()>& work) {
  std::vector<Cost> results(static_cast<std::size_t>(rounds));
  for (Cost& result : results) {
    std::array<int, 2> ends{};
    if (pipe(ends.data()) != 0) throw std::runtime_error("cannot make a pipe");
    if (fork() == 0) {
      try {
        result = work();
        _exit(write(ends[1], &result, sizeof result) > 0 ? 0 : 1);
      } catch (const std::exception& error) {
        std::fprintf(stderr, "%s\n", error.what());
        _exit(1);
      }
    }
    close(ends[1]);
    const bool answered = read(ends[0], &result, sizeof result) == sizeof result;
    close(ends[0]);
    wait(nullptr);
    if (!answered) throw std::runtime_error("a measurement failed");
  }
  return std::ranges::min(results, {}, &Cost::wall_ms);
}

/// Of an int32 product of ones, from making the runtime to having the result, with the context up.
Cost first_call(int device, const tuned::Settings& settings, const Extents& shape, bool is_stored) {
  const auto [m, n, k, batch] = shape;
  const tuned::Buffer<int> ones(device, std::vector<int>(std::max(m, n) * k, 1));
  tuned::Buffer<int> product(device, std::vector<int>(m * n));
  const auto a = tuned::row_major(ones.data(), m, k);
  const auto b = tuned::row_major(ones.data(), k, n);
  const auto c = tuned::row_major(product.data(), m, n);
  std::optional<tuned::Runtime> runtime;
  std::vector<int> result;
  const Cost cost = cost_of([&] {
    runtime.emplace(settings).matmul(a, b, c);
    result = product.download();
  });
  if (result != std::vector<int>(m * n, static_cast<int>(k))) throw std::runtime_error("the product is wrong");
  const tuned::Choice choice = runtime->explain(a, b, c);
  if (choice.time_us.has_value() != is_stored) throw std::runtime_error("it was served as " + choice.reason);
  return cost;
}

/// One real search, and copies of it at random sizes: all of one kind, which is the worst for a lookup.
Contents padded(Contents contents, int problems) {
  std::mt19937 random(1);
  const auto extent = [&] { return static_cast<std::int64_t>(4 * (1 + random() % 1024)); };
  tuned::cache::Record copy = contents.records.at(0);
  copy.candidates.resize(std::min(copy.candidates.size(), kCandidates));
  while (std::ssize(contents.records) < problems) {
    copy.problem.extents = {extent(), extent(), extent(), 1};
    contents.records.push_back(copy);
  }
  return contents;
}

void print_row(std::string_view what, Cost cost, std::string_view remark) {
  std::puts(
      fmt::format("{:<54} {:>9.1f} ms, {:>9.1f} of the processor  {}", what, cost.wall_ms, cost.processor_ms, remark)
          .c_str());
  std::fflush(stdout);
}

void measure_merges(const Contents& seed, const std::string& source, const std::string& merged) {
  for (const int problems : {kProblems / 4, kProblems / 2, kProblems}) {
    for (const std::string& path : {source, merged}) std::filesystem::remove(path);
    Database(source, Database::Access::writable).merge(padded(seed, problems));
    const Cost cost = cost_of([&] {
      Database(merged, Database::Access::writable).merge(Database(source, Database::Access::read_only).contents());
    });
    print_row(fmt::format("merge of {} problems", problems), cost,
              fmt::format("{:.1f} us each", 1e3 * cost.wall_ms / problems));
  }
}

void measure(int device, const std::string& folder) {
  const std::string seed = folder + "/seed.db";
  const std::string large = folder + "/large.db";
  least_in_children(1, [&] {
    tuned::Runtime({.database = seed}).calibrate(R"({"dtype": "int32", "shape": "128x128x128"})", {.device = device});
    return Cost{};
  });
  measure_merges(Database(seed, Database::Access::read_only).contents(), folder + "/source.db", large);

  const auto row = [&](std::string_view what, const std::string& database, const std::string& shipped,
                       const Extents& shape, bool is_stored) {
    const tuned::Settings settings{.database = database, .shipped = {shipped}, .mode = tuned::Mode::lookup};
    const Cost cost = least_in_children(kRounds, [&] { return first_call(device, settings, shape, is_stored); });
    print_row(fmt::format("first call, {}", what), cost,
              cost.wall_ms < kFirstCallLimitMs ? "under 50 ms" : "SHORT of 50 ms");
  };
  row("1 problem shipped: stored", ":memory:", seed, {128, 128, 128, 1}, true);
  row("100000 shipped: stored", ":memory:", large, {128, 128, 128, 1}, true);
  row("100000 shipped: borrowed from a neighbour", ":memory:", large, {136, 128, 128, 1}, false);
  row("100000 shipped: borrowed from afar", ":memory:", large, {3000, 8, 8, 1}, false);
  row("100000 writable: borrowed from afar", large, seed, {3000, 8, 8, 1}, false);
  print_row("first write beside 100000 problems",
            cost_of([&] { Database(large, Database::Access::writable).add_cubins({{{"key", "code"}}}); }), "");
}

}  // namespace

int main(int count, char** arguments) {
  std::string folder = std::filesystem::temp_directory_path() / "tuned-XXXXXX";
  if (mkdtemp(folder.data()) == nullptr) return EXIT_FAILURE;
  int status = EXIT_SUCCESS;
  try {
    measure(count > 1 && std::string_view(arguments[1]) != "cpu" ? std::stoi(arguments[1]) : tuned::kCpu, folder);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    status = EXIT_FAILURE;
  }
  std::filesystem::remove_all(folder);
  return status;
}
