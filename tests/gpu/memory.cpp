#include <doctest/doctest.h>

#include <algorithm>
#include <chrono>
#include <memory>
#include <thread>

#include "conformance/suite/target.hpp"
#include "gpu/driver.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

constexpr int64_t kSide = 8;
constexpr std::size_t kMatrixBytes = kSide * kSide * sizeof(int32_t);
constexpr unsigned kAttachGlobal = 1;

using Owned = std::unique_ptr<int32_t, void (*)(int32_t*)>;

Owned filled(Owned memory, int32_t value) {
  std::fill_n(memory.get(), kSide * kSide, value);
  return memory;
}

Owned pinned(int32_t value) {
  int32_t* memory = nullptr;
  driver("cuMemAllocHost_v2", &memory, kMatrixBytes);
  return filled({memory, [](int32_t* owned) { try_driver("cuMemFreeHost", owned); }}, value);
}

Owned managed(int32_t value) {
  int32_t* memory = nullptr;
  driver("cuMemAllocManaged", &memory, kMatrixBytes, kAttachGlobal);
  return filled({memory, [](int32_t* owned) { try_driver("cuMemFree_v2", owned); }}, value);
}

Matrix<int32_t> square(int32_t* data) { return row_major(data, kSide, kSide); }

bool is_all(const int32_t* data, int32_t value) {
  return std::count(data, data + kSide * kSide, value) == kSide * kSide;
}

TEST_CASE("memory: the pointers decide the device") {
  const Runtime& runtime = shared_runtime();
  const auto runs_on_gpu = [&](int32_t* a, int32_t* b, int32_t* c) {
    runtime.matmul(square(a), square(b), square(c));
    driver("cuStreamSynchronize", nullptr);
    return runtime.explain(square(a), square(b), square(c)).device == target().info.name;
  };
  std::vector<int32_t> host(kSide * kSide, 2);
  Buffer<int32_t> device(target().device, host);
  const Owned pinned_threes = pinned(3);
  const Owned managed_fives = managed(5);
  const Owned managed_out = managed(0);

  CHECK(!runs_on_gpu(pinned_threes.get(), pinned_threes.get(), host.data()));
  CHECK(is_all(host.data(), 9 * kSide));
  CHECK(!runs_on_gpu(pinned_threes.get(), managed_fives.get(), managed_out.get()));
  CHECK(is_all(managed_out.get(), 15 * kSide));
  CHECK(runs_on_gpu(device.data(), managed_fives.get(), managed_out.get()));
  CHECK(is_all(managed_out.get(), 10 * kSide));
  CHECK(runs_on_gpu(managed_fives.get(), managed_fives.get(), managed_out.get()));
  CHECK(is_all(managed_out.get(), 25 * kSide));
}

TEST_CASE("memory: a mix of host and device memory is refused, and the output stays as it was") {
  std::vector<int32_t> host(kSide * kSide, 2);
  Buffer<int32_t> input(target().device, host);
  Buffer<int32_t> output(target().device, host);
  const Owned pinned_threes = pinned(3);
  const auto error_with = [](int32_t* a, int32_t* b, int32_t* c) {
    return error_of([&] { shared_runtime().matmul(square(a), square(b), square(c)); });
  };
  CHECK(error_with(host.data(), input.data(), output.data()) == ErrorCode::invalid_argument);
  CHECK(error_with(input.data(), pinned_threes.get(), output.data()) == ErrorCode::invalid_argument);
  CHECK(error_with(input.data(), input.data(), host.data()) == ErrorCode::invalid_argument);
  CHECK(is_all(host.data(), 2));
  CHECK(is_all(output.download().data(), 2));
}

TEST_CASE("memory: pinned operands are read after the work on the call's stream, in a graph too") {
  const Owned ones = pinned(0);
  const Owned out = pinned(0);
  const OwnStream stream;
  const auto fill_and_square = [&] {
    const auto fill_late = [](void* data) {
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      std::fill_n(static_cast<int32_t*>(data), kSide * kSide, 1);
    };
    driver("cuLaunchHostFunc", stream.handle(), +fill_late, ones.get());
    shared_runtime().matmul(square(ones.get()), square(ones.get()), square(out.get()), {.stream = stream.handle()});
  };
  fill_and_square();
  stream.synchronize();
  CHECK(is_all(out.get(), kSide));

  const Graph graph(stream, fill_and_square);
  for (const Owned* memory : {&ones, &out}) std::fill_n(memory->get(), kSide * kSide, 0);
  graph.replay();
  CHECK(is_all(out.get(), kSide));
}

/// Its best guess takes hundreds of megabytes of workspace.
Case hungry_case() { return dense_case({DType::int64}, {2048, 2048, 2048}); }

TEST_CASE("memory: idle workspace goes back to the driver unasked, and so does that of a dead graph") {
  const Staged staged(target().device, hungry_case());
  const std::size_t workspace_bytes =
      shared_runtime().workspace_bytes(staged.a.view(), staged.b.view(), staged.c.view());
  const OwnStream stream;
  const auto multiply = [&] { staged.run(shared_runtime(), {.stream = stream.handle()}); };
  shared_runtime().release_memory();
  const std::size_t free_before = free_gpu_bytes();
  const auto is_back = [&] { return free_gpu_bytes() + workspace_bytes / 2 > free_before; };
  const auto comes_back = [&] {
    for (int turn = 0; turn < 300 && !is_back(); ++turn) std::this_thread::sleep_for(std::chrono::milliseconds(100));
    return is_back();
  };
  multiply();
  stream.synchronize();
  CHECK(comes_back());
  {
    const Graph graph(stream, multiply);
    graph.replay();
    CHECK(!is_back());
  }
  CHECK(comes_back());
}

/// Takes all of the GPU's memory but for about `spare_bytes`.
std::vector<Buffer<std::byte>> fill_gpu(std::size_t spare_bytes) {
  std::vector<Buffer<std::byte>> hoard;
  for (std::size_t bytes = std::size_t{16} << 30; bytes >= spare_bytes / 8;) {
    if (free_gpu_bytes() < bytes + spare_bytes || error_of([&] { hoard.emplace_back(0, bytes); })) bytes /= 2;
  }
  return hoard;
}

TEST_CASE("memory: release_memory gives the workspace back, and a full GPU still multiplies") {
  Staged staged(target().device, hungry_case());
  const Runtime& runtime = shared_runtime();
  const std::size_t workspace_bytes = runtime.workspace_bytes(staged.a.view(), staged.b.view(), staged.c.view());
  REQUIRE(workspace_bytes > std::size_t{128} << 20);
  const auto free_after_release = [&] {
    driver("cuStreamSynchronize", nullptr);
    runtime.release_memory();
    return free_gpu_bytes();
  };

  const std::size_t free_before = free_after_release();
  staged.run(runtime);
  CHECK(free_after_release() + workspace_bytes / 2 > free_before);

  staged.reset();
  const auto hoard = fill_gpu(std::size_t{24} << 20);
  REQUIRE(free_gpu_bytes() < workspace_bytes / 2);
  staged.run(runtime);
  CHECK(staged.fault() == "");
}

}  // namespace
}  // namespace tuned::testing
