#include <doctest/doctest.h>
#include <semaphore.h>

#include <atomic>
#include <ctime>
#include <thread>

#include "conformance/suite/target.hpp"
#include "gpu/driver.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

using enum DType;

/// Large enough that the best guess has several kernels and a workspace.
Case wide_case() { return dense_case({int64}, {600, 520, 500}); }

/// Holds back what is queued on a stream after it, until it is opened or ten seconds have passed.
class Gate {
 public:
  explicit Gate(const OwnStream& stream) : stream_(stream) {
    sem_init(&opened_, 0, 0);
    driver("cuLaunchHostFunc", stream.handle(), &hold, this);
  }
  Gate(const Gate&) = delete;
  Gate& operator=(const Gate&) = delete;
  ~Gate() {
    sem_post(&opened_);
    try_driver("cuStreamSynchronize", stream_.handle());
  }

  [[nodiscard]] bool is_shut() const { return try_driver("cuStreamQuery", stream_.handle()) != 0 && !passed_; }

 private:
  static void hold(void* opaque) {
    Gate& gate = *static_cast<Gate*>(opaque);
    const timespec deadline{std::time(nullptr) + 10, 0};
    sem_timedwait(&gate.opened_, &deadline);
    gate.passed_ = true;
  }

  const OwnStream& stream_;
  sem_t opened_{};
  std::atomic<bool> passed_{false};
};

TEST_CASE("streams: a warm call returns at once, and its work follows that of the caller's stream") {
  for (const Trial& trial : for_each_strategy({wide_case()}, target().info, wide_case())) {
    CAPTURE(trial.variant);
    Staged staged(0, trial.call);
    const Resident true_a(0, staged.before.a);
    const OwnStream stream;
    const MatmulOptions options{.stream = stream.handle(), .variant = trial.variant};
    const auto restore_a = [&] {
      driver("cuMemcpyAsync", staged.a.view().data, true_a.view().data, staged.before.a.bytes().size(),
             stream.handle());
    };
    restore_a();
    staged.run(shared_runtime(), options);
    stream.synchronize();
    staged.reset();
    staged.a.upload(Image(int64, trial.call.a));
    {
      const Gate gate(stream);
      restore_a();
      staged.run(shared_runtime(), options);
      CHECK(gate.is_shut());
    }
    CHECK(staged.fault() == "");
  }
}

TEST_CASE("streams: an operand that was packed on one stream serves on another") {
  const Staged first(target().device, wide_case());
  const Staged second(0, wide_case());
  const Prepared prepared = prepare(first.b.view());
  const OwnStream first_stream;
  const OwnStream second_stream;
  shared_runtime().matmul(first.a.view(), prepared, first.c.view(),
                          {.stream = first_stream.handle(), .variant = "residues"});
  shared_runtime().matmul(second.a.view(), prepared, second.c.view(),
                          {.stream = second_stream.handle(), .variant = "residues"});
  second_stream.synchronize();
  CHECK(second.fault() == "");
  first_stream.synchronize();
  CHECK(first.fault() == "");
  CHECK(prepared.memory_bytes() > 0);
}

/// Alternate threads have a stream of their own, and no context at all.
std::string fault_of_thread(const Runtime& runtime, int index) {
  Case call = index % 4 < 2 ? wide_case() : dense_case({int32}, {200 + index, 300, 400});
  call.seed = index;
  try {
    const Staged staged(0, call);
    std::optional<OwnStream> stream;
    if (index % 2 == 0) stream.emplace();
    for (int round = 0; round < 20; ++round) staged.run(runtime, {.stream = stream ? stream->handle() : nullptr});
    if (stream) stream->synchronize();
    return staged.fault();
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("streams: many threads share a cold runtime") {
  REQUIRE(target().info.is_gpu());
  const Runtime runtime({.database = ":memory:", .mode = Mode::lookup});
  std::array<std::string, 16> faults;
  std::vector<std::thread> threads;
  threads.reserve(faults.size());
  for (int index = 0; index < std::ssize(faults); ++index) {
    threads.emplace_back([&, index] { faults[index] = fault_of_thread(runtime, index); });
  }
  for (std::thread& thread : threads) thread.join();
  for (const std::string& fault : faults) CHECK(fault == "");
}

void check_replays(Staged& staged, const OwnStream& stream, const std::function<void()>& record) {
  const Graph graph(stream, record);
  CHECK((staged.c.download().bytes() == staged.before.c.bytes()));
  for (int replay = 0; replay < 2; ++replay) {
    graph.replay();
    CHECK(staged.fault() == "");
    staged.reset();
  }
}

TEST_CASE("graphs: a first call under capture is recorded, and tunes nothing") {
  Case ones = dense_case({int32}, {64, 64, 64});
  ones.a_values = ones.b_values = {Values::Pattern::constant, 1};
  for (const Case& call : {ones, wide_case()}) {
    INFO(to_string(call));
    Staged staged(target().device, call);
    const Runtime runtime({.database = ":memory:", .mode = Mode::tune});
    const OwnStream stream;
    check_replays(staged, stream, [&] { staged.run(runtime, {.stream = stream.handle()}); });
    CHECK(runtime.explain(staged.a.view(), staged.b.view(), staged.c.view()).origin == Origin::guess);
  }
}

TEST_CASE("graphs: a warm call of every strategy is recorded") {
  for (const Trial& trial : for_each_strategy({wide_case()}, target().info, wide_case())) {
    CAPTURE(trial.variant);
    Staged staged(0, trial.call);
    staged.run(shared_runtime(), {.variant = trial.variant});
    staged.reset();
    const OwnStream stream;
    check_replays(staged, stream,
                  [&] { staged.run(shared_runtime(), {.stream = stream.handle(), .variant = trial.variant}); });
  }
}

TEST_CASE("graphs: each replay is exact, whether its values keep the promise or not") {
  Case call = dense_case({.a = int64, .a_bits = 12, .b_bits = 12}, {128, 128, 128});
  call.beta = 1;
  for (const Trial& trial : for_each_strategy({call}, target().info, call)) {
    CAPTURE(trial.variant);
    Staged staged(0, call);
    const OwnStream stream;
    MatmulOptions options = staged.options();
    options.stream = stream.handle();
    options.variant = trial.variant;
    const Graph graph(stream, [&] { staged.run(shared_runtime(), options); });
    for (const Int128 value : {Int128{5}, Int128{1} << 40, Int128{-7}, Int128{3328}}) {
      staged.before.a.set({0, 100, 17}, value);
      staged.a.upload(staged.before.a);
      staged.reset();
      driver("cuCtxSynchronize");
      graph.replay();
      CHECK(staged.fault() == "");
    }
  }
}

TEST_CASE("graphs: a graph keeps the packed form of a prepared operand that is dropped") {
  Staged staged(target().device, wide_case());
  const OwnStream stream;
  std::optional<Prepared> prepared = prepare(staged.b.view());
  const auto multiply = [&] {
    shared_runtime().matmul(staged.a.view(), *prepared, staged.c.view(),
                            {.stream = stream.handle(), .variant = "residues"});
  };
  multiply();
  stream.synchronize();
  staged.reset();
  const Graph graph(stream, multiply);
  const std::vector<std::byte> rubbish(prepared->memory_bytes(), std::byte{0x77});
  prepared.reset();
  const Buffer<std::byte> successor(0, rubbish);
  graph.replay();
  CHECK(staged.fault() == "");
}

TEST_CASE("graphs: operands may be allocated inside the capture") {
  Staged staged(target().device, wide_case());
  const OwnStream stream;
  check_replays(staged, stream, [&] {
    std::array<tuned_matrix, 3> views{staged.a.view(), staged.b.view(), staged.c.view()};
    const std::array<tuned_matrix, 3> given = views;
    const auto bytes = [](const tuned_matrix& view) { return static_cast<std::size_t>(view.rows * view.cols * 8); };
    for (std::size_t i = 0; i < views.size(); ++i) {
      driver("cuMemAllocAsync", &views[i].data, bytes(given[i]), stream.handle());
      driver("cuMemcpyDtoDAsync_v2", views[i].data, given[i].data, bytes(given[i]), stream.handle());
    }
    shared_runtime().matmul(views[0], views[1], views[2], {.stream = stream.handle()});
    driver("cuMemcpyDtoDAsync_v2", given[2].data, views[2].data, bytes(given[2]), stream.handle());
    for (const tuned_matrix& view : views) driver("cuMemFreeAsync", view.data, stream.handle());
  });
}

TEST_CASE("graphs: a prepared operand may have its first use under capture") {
  Staged staged(target().device, wide_case());
  const Prepared prepared = prepare(staged.b.view());
  const OwnStream stream;
  const auto multiply = [&] {
    shared_runtime().matmul(staged.a.view(), prepared, staged.c.view(), {.stream = stream.handle()});
  };
  {
    const Graph never_replayed(stream, multiply);
  }
  multiply();
  stream.synchronize();
  CHECK(staged.fault() == "");
  staged.reset();
  check_replays(staged, stream, multiply);
}

}  // namespace
}  // namespace tuned::testing
