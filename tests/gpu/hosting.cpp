// What the program around the library may do to its contexts and streams.
#include <doctest/doctest.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <thread>

#include "conformance/suite/target.hpp"
#include "gpu/driver.hpp"
#include "support/process.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

constexpr const char* kResetChild = "child: multiplies between resets";

/// Its best guess has several kernels and a workspace, and it is worth tuning.
Case hosted_case() { return dense_case({DType::int32}, {704, 640, 768}); }

Origin origin_of(const Runtime& runtime, const Staged& staged) {
  return runtime.explain(staged.a.view(), staged.b.view(), staged.c.view(), staged.options()).origin;
}

void* context_now() {
  static auto* const get = reinterpret_cast<int (*)(void**)>(driver_function("cuCtxGetCurrent"));
  void* context = nullptr;
  get(&context);
  return context;
}

TEST_CASE("hosting: sixteen threads share one search, while another thread captures") {
  std::atomic<int> searches{0};
  const auto count_searches = [&](LogLevel, std::string_view line) {
    if (line.find(" variants in ") != std::string_view::npos) ++searches;
  };
  const Runtime runtime({.database = ":memory:", .mode = Mode::tune, .log_callback = count_searches});
  std::vector<std::unique_ptr<Staged>> calls(17);
  for (auto& call : calls) call = std::make_unique<Staged>(target().device, hosted_case());
  const std::array<OwnStream, 9> streams;
  context_now();

  std::array<std::optional<ErrorCode>, 16> errors;
  std::atomic<int> contexts_left_behind{0};
  const auto work = [&](std::size_t index) {
    void* stream = index < 8 ? streams[index].handle() : nullptr;
    errors[index] = error_of([&] { calls[index]->run(runtime, {.stream = stream}); });
    if (context_now() != nullptr) ++contexts_left_behind;
  };
  const Graph graph(streams.back(), [&] {
    calls.back()->run(runtime, {.stream = streams.back().handle()});
    std::vector<std::jthread> threads(errors.size());
    for (std::size_t index = 0; index < threads.size(); ++index) threads[index] = std::jthread(work, index);
  });
  graph.replay();
  driver("cuCtxSynchronize");

  CHECK(searches == 1);
  CHECK(contexts_left_behind == 0);
  CHECK(origin_of(runtime, *calls.front()) == Origin::tuned);
  for (const auto& error : errors) CHECK_FALSE(error.has_value());
  for (const auto& call : calls) CHECK(call->fault() == "");
}

TEST_CASE("hosting: cold and stored problems are recorded under every mode of capture, and store no winner") {
  const TemporaryFolder folder;
  Staged stored(target().device, hosted_case());
  Staged cold(0, dense_case({DType::int32}, {320, 1280, 768}));
  stored.run(Runtime({.database = folder / "db", .mode = Mode::tune}));
  for (const int mode : {0, 1, 2}) {
    CAPTURE(mode);
    stored.reset();
    cold.reset();
    const Runtime runtime({.database = folder / "db", .mode = Mode::tune});
    const OwnStream stream;
    const auto record = [&] {
      stored.run(runtime, {.stream = stream.handle()});
      cold.run(runtime, {.stream = stream.handle()});
    };
    Graph(stream, record, mode).replay();
    CHECK(stored.fault() == "");
    CHECK(cold.fault() == "");
    CHECK(origin_of(runtime, stored) == Origin::database);
    CHECK(origin_of(runtime, cold) == Origin::guess);
  }
}

TEST_CASE("hosting: a second context gets kernels of its own, and the default pool is left alone") {
  constexpr int kReleaseThreshold = 4;
  const Staged primary(target().device, hosted_case());
  primary.run(shared_runtime());
  auto* const destroy = reinterpret_cast<int (*)(void*)>(driver_function("cuCtxDestroy_v2"));
  void* second = nullptr;
  driver("cuCtxCreate_v2", &second, 0U, 0);
  {
    const Staged own(0, hosted_case());
    own.run(shared_runtime());
    CHECK(own.fault() == "");
  }
  destroy(second);

  void* pool = nullptr;
  driver("cuDeviceGetDefaultMemPool", &pool, 0);
  uint64_t kept_bytes = 1;
  driver("cuMemPoolGetAttribute", pool, kReleaseThreshold, &kept_bytes);
  CHECK(kept_bytes == 0);
  CHECK(primary.fault() == "");
}

TEST_CASE(kResetChild* doctest::skip()) {
  const Runtime runtime({.database = ":memory:", .mode = Mode::lookup});
  std::vector<Prepared> outlive_their_context;
  for (int round = 0; round < 3; ++round) {
    {
      const Staged staged(target().device, hosted_case());
      outlive_their_context.push_back(prepare(staged.b.view()));
      runtime.matmul(staged.a.view(), outlive_their_context.back(), staged.c.view(), {.variant = "limbs"});
      CHECK(staged.fault() == "");
    }
    driver("cuDevicePrimaryCtxReset_v2", 0);
    runtime.release_memory();
  }
}

TEST_CASE("hosting: the device may be reset between calls, while another process uses it") {
  const TemporaryFolder folder;
  const Staged staged(target().device, hosted_case());
  const Process child = start_test_process(kResetChild, ":memory:", folder / "log");
  staged.run(Runtime({.database = ":memory:", .mode = Mode::tune}));
  CHECK(staged.fault() == "");
  CHECK(child.failure().value_or("") == "");
}

TEST_CASE("hosting: a forked child is refused its parent's GPU memory, and the parent goes on") {
  const Staged staged(target().device, hosted_case());
  const Runtime& runtime = shared_runtime();
  const pid_t child = fork();
  if (child == 0) _exit(error_of([&] { staged.run(runtime); }) == ErrorCode::no_device ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  staged.run(runtime);
  CHECK(staged.fault() == "");
}

}  // namespace
}  // namespace tuned::testing
