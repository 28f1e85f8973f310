#include <doctest/doctest.h>

#include <numeric>
#include <tuned/kernel.hpp>

#include "conformance/suite/target.hpp"
#include "gpu/driver.hpp"
#include "support/process.hpp"

namespace tuned::testing::own_kernels {
namespace {

constexpr const char* kChild = "child: an own kernel is served from the database";
constexpr int kSide = 37;
constexpr int kCells = kSide * kSide * kSide;

/// It needs all three dimensions and more shared memory than comes without asking. With kZ = 4 it is wrong.
constexpr const char* kSource = R"cuda(
struct Step { char unused; long long size; };
namespace mine {
__global__ void add_index(int* cells, short side, Step step) {
  extern __shared__ int staged[];
  const int x = blockIdx.x * kX + threadIdx.x, y = blockIdx.y * 2 + threadIdx.y, z = blockIdx.z * kZ + threadIdx.z;
  if (x >= side || y >= side || z >= side) return;
  volatile int& own = staged[15000 - (threadIdx.z * 2 + threadIdx.y) * kX - threadIdx.x];
  own = (z * side + y) * side + x;
  cells[own] += own * step.size + (kZ == 4 && own == 777);
}
})cuda";

struct Step {
  char unused;
  long long size;
};

struct Cube {
  /// Whether the kernel has run that many times on the cells.
  [[nodiscard]] bool has_run(int times) const {
    std::vector<int> expected(kCells);
    for (int cell = 0; cell < kCells; ++cell) expected[cell] = 5 + 3 * times * cell;
    return cells.download() == expected;
  }

  Choice run(const LaunchOptions& options) {
    kernel(cells, kSide, {0, 3}, options);
    return kernel.explain(cells, kSide, {0, 3}, options);
  }

  Buffer<int> cells{target().device, std::vector<int>(kCells, 5)};
  Kernel<InOut<int>, Size<short>, Step> kernel{{
      .name = "add_index",
      .source = kSource,
      .function = "mine::add_index",
      .tunables = {{"kX", {8, 32, 256}}, {"kZ", {1, 2, 4}}},
      .geometry = [](const Config& c) -> tuned::Geometry {
        return {{c.blocks(0, c["kX"]), c.blocks(0, 2), c.blocks(0, c["kZ"])}, {c["kX"], 2, c["kZ"]}, 60 << 10};
      },
  }};
};

TEST_CASE(kChild* doctest::skip()) {
  Cube cube;
  CHECK(cube.run({}).origin == Origin::database);
  CHECK(cube.has_run(1));
  CHECK(read_file("/proc/self/maps").find("libnvrtc") == std::string::npos);
}

TEST_CASE("own kernels: one that works in place is tuned, and another process runs it without a compiler") {
  const TemporaryFolder folder;
  const Runtime runtime({.database = folder / "db", .mode = Mode::tune});
  Cube cube;
  const Choice choice = cube.run({.runtime = &runtime});
  REQUIRE_MESSAGE(choice.origin == Origin::tuned, choice.reason);
  CHECK(choice.variant.find("kZ=4") == std::string::npos);
  CHECK(cube.has_run(1));
  CHECK(start_test_process(kChild, folder / "db", folder / "log").failure().value_or("") == "");
}

TEST_CASE("own kernels: a first call under capture runs the default config at each replay") {
  Cube cube;
  const Runtime runtime({.database = ":memory:", .mode = Mode::tune});
  const OwnStream stream;
  Choice choice;
  const Graph graph(stream, [&] { choice = cube.run({.stream = stream.handle(), .runtime = &runtime}); });
  CHECK(choice.variant == "kernel{kX=8,kZ=1}");
  graph.replay();
  graph.replay();
  CHECK(cube.has_run(2));
}

}  // namespace
}  // namespace tuned::testing::own_kernels
