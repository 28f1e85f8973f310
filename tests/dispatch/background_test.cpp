// Searches that run inside a program's calls.
#include <sys/wait.h>

#include <latch>
#include <thread>

#include "background/relay.hpp"
#include "cache/database.hpp"
#include "process.hpp"
#include "store/records.hpp"
#include "support/files.hpp"

namespace tuned::internal::fake {
namespace {

/// A program in background mode, whose clock advances by `pause_s` from one call to the next.
struct Traffic : Process {
  explicit Traffic(const std::string& database = ":memory:", std::size_t most_routes = 1024)
      : Process({.database = database, .mode = Mode::background, .most_routes = most_routes}) {}

  void step(int64_t size = kSize) {
    device.clock_s += pause_s;
    if (!doubles(call(size))) FAIL("a call gave a wrong result");
  }
  void call_times(int calls, int64_t size = kSize) {
    for (int done = 0; done < calls; ++done) {
      step(size);
      usleep(100);
    }
  }
  /// False if it gives up, which only a fault makes it do.
  bool call_until(const std::function<bool()>& holds, int64_t size = kSize) {
    for (int calls = 0; calls < 1'000'000 && !holds(); ++calls) call_times(1, size);
    return holds();
  }
  bool call_until_searched(int searches = 1, int64_t size = kSize) {
    return call_until([&] { return counters().searches >= searches && counters().pending == 0; }, size);
  }
  [[nodiscard]] tuned_counters counters() const { return dispatcher.counters(); }

  double pause_s = 0.5;
};

struct Disk {
  [[nodiscard]] std::vector<cache::Record> records(const Process& process) const {
    return cache::Database(path, cache::Database::Access::writable)
        .records(device_key(process.device.info()), problem_key(process.operation.problem(kSize)));
  }

  testing::TemporaryFolder folder;
  std::string path = folder / "tuned.db";
};

TEST_CASE_FIXTURE(Disk, "a problem is guessed, tuned within later calls, stored, and loaded by the next runtime") {
  Traffic program(path);
  program.pause_s = 0.001;
  CHECK(program.run().variant == kBestGuess);
  CHECK(program.device.compiles == 1);
  CHECK(program.device.timings == 0);
  CHECK(program.counters().pending == 1);

  REQUIRE(program.call_until_searched());
  CHECK(program.run().variant == kFastest);
  CHECK(records(program).front().complete);
  CHECK(program.dispatcher.misses().empty());
  CHECK_FALSE(program.device.met_other_thread);
  CHECK(program.device.waits_for_callers == 0);
  CHECK(program.device.blocks_held == 0);

  const tuned_counters counters = program.counters();
  CHECK(counters.calls[TUNED_ORIGIN_GUESS] > 0);
  CHECK(counters.calls[TUNED_ORIGIN_TUNED] > 0);
  CHECK(counters.compiles == program.device.compiles);
  CHECK(counters.tuning_s > 0);
  CHECK(counters.tuning_s <= 1.01 * background::Relay::kShareOfTime * program.device.clock_s);

  const int timings = program.device.timings;
  program.call_times(50);
  CHECK(program.device.timings == timings);

  Traffic next(path);
  CHECK(next.run().origin == TUNED_ORIGIN_DATABASE);
  CHECK(next.device.compiles == 0);
  CHECK(next.counters().pending == 0);
}

TEST_CASE("a problem that is called once costs nothing more, until finish_tuning") {
  Traffic program;
  for (const int64_t size : {kSize, 2 * kSize, 2 * kSize + 1, int64_t{1000}}) program.run(size);
  for (int call = 0; call < 200; ++call) program.run(kSize, kBestGuess);
  CHECK(program.device.compiles == 1);
  CHECK(program.counters().pending == 3);

  program.dispatcher.finish_tuning();
  CHECK(program.counters().searches == 2);
  CHECK(program.counters().pending == 0);
  CHECK(program.explain().origin == TUNED_ORIGIN_TUNED);
  CHECK(program.explain(2 * kSize).origin == TUNED_ORIGIN_NEIGHBOUR);
  CHECK(program.explain(2 * kSize + 1).variant == kFastest);
  CHECK(program.explain(1000).origin == TUNED_ORIGIN_GUESS);
}

TEST_CASE("a neighbour whose winner would lag does not spare a problem its search") {
  Traffic program;
  program.operation.tiled.size_that_tile_5_misfits = kSize + 1;
  for (const int64_t size : {kSize, kSize + 1}) {
    program.run(size);
    program.dispatcher.finish_tuning();
    CHECK(program.explain(size).origin == TUNED_ORIGIN_TUNED);
  }
}

TEST_CASE("the problem that has used the most time is tuned first, though another began") {
  Traffic program;
  program.device.is_stalled = true;
  program.call_times(20);
  for (int call = 0; call < 20; ++call) program.step(40 * kSize);
  usleep(600'000);  // a search looks up from its work a few times a second
  program.device.is_stalled = false;
  REQUIRE(program.call_until([&] { return program.counters().searches > 0; }, 40 * kSize));
  CHECK(program.explain(40 * kSize).origin == TUNED_ORIGIN_TUNED);
}

TEST_CASE("a call takes a kernel at hand while its own is compiled, unless that would lose over a millisecond") {
  std::latch compiler(1);
  Traffic program;
  program.operation.tiled.declines_with = "not yet";
  program.operation.plain.slowness = 3;
  REQUIRE(program.run(100).variant == "plain{width=2}");
  program.operation.tiled.declines_with.reset();

  SUBCASE("a small loss") {
    program.device.before_compiling = [&] { compiler.wait(); };
    program.call_times(100);
    CHECK(contains(program.run().reason, "stopgap"));
    CHECK(program.run(kSize / 2).variant == "plain{width=2}");
    compiler.count_down();
    CHECK(program.call_until([&] { return program.explain().variant.starts_with("tiled"); }));
    CHECK_FALSE(program.device.met_other_thread);
  }
  SUBCASE("a large one") { CHECK(program.run(3 * kSize).variant == kBestGuess); }
  SUBCASE("one that a graph would keep") {
    CHECK(program.run().variant == "plain{width=2}");
    program.device.capturing = true;
    CHECK(program.run().variant == kBestGuess);
  }
  SUBCASE("one that a float problem would keep") {
    program.operation.rounds = true;
    CHECK(program.run().variant == kBestGuess);
  }
}

TEST_CASE_FIXTURE(Disk, "a float problem keeps its first variant for the life of the runtime, or until calibrate") {
  Traffic program(path, 2);
  program.operation.rounds = true;
  REQUIRE(program.call_until_searched());
  for (int64_t size = 1; size < 200; ++size) program.run(size);
  CHECK(program.run().variant == kBestGuess);
  std::vector<std::byte> workspace(2 * kSize);
  Call with_workspace = program.call();
  with_workspace.workspace = workspace;
  CHECK(program.run(with_workspace).variant == kBestGuess);

  Traffic next(path);
  next.operation.rounds = true;
  CHECK(next.run().variant == kFastest);
  CHECK_FALSE(program.calibrate().searched);
  CHECK(program.run().variant == kFastest);
}

TEST_CASE("a candidate that fails its check in a slice never serves") {
  Traffic program;
  SUBCASE("in the first trial") { program.device.faults.writes_nothing = kFastest; }
  SUBCASE("in the last") { program.device.faults.wrong_in_last_trial = kFastest; }
  CHECK(contains(stderr_of([&] { CHECK(program.call_until_searched()); }), "wrong result"));
  CHECK(program.run().variant == kSecondFastest);
}

TEST_CASE_FIXTURE(Disk, "blurred times neither displace the guess nor make a complete record") {
  {
    Traffic program(path);
    program.operation.tiled.declines_with = "the two others must be close";
    program.device.blur = [turn = 0]() mutable { return 1 + 0.9 * (++turn / 3 % 2); };
    REQUIRE(program.call_until([&] { return program.counters().searches > 0; }));
    CHECK(program.run().variant == "plain{width=2}");
    CHECK_FALSE(records(program).front().complete);
  }
  Traffic quiet(path);
  REQUIRE(quiet.call_until_searched());
  const cache::Record record = records(quiet).front();
  CHECK(record.complete);
  for (const cache::Candidate& candidate : record.candidates) {
    if (candidate.variant == "plain{width=2}") CHECK(candidate.time_us.value_or(2000) == doctest::Approx(2000));
  }
}

TEST_CASE_FIXTURE(Disk, "short runs add up to a whole search, and compile nothing twice") {
  Traffic whole;
  REQUIRE(whole.call_until_searched());
  int runs = 0;
  int compiles = 0;
  for (; runs == 0 || (runs < 100 && !records(whole).front().complete); ++runs) {
    Traffic brief(path);
    REQUIRE(brief.call_until([&] { return brief.device.timings >= 9 || brief.counters().searches > 0; }));
    compiles += brief.device.compiles;
  }
  CHECK(runs > 1);
  CHECK(runs < 100);
  CHECK(compiles <= whole.device.compiles + 4);  // a resumed search can take another way
  CHECK(Traffic(path).run().variant == kFastest);
  CHECK(records(whole).size() == 1);
}

TEST_CASE("calls that are far apart are tuned too") {
  Traffic program;
  program.pause_s = 0;
  for (int call = 0; call < 100 && program.device.timings == 0; ++call) {
    program.device.clock_s += 30;
    usleep(150'000);  // the search looks at the clock a few times meanwhile
    program.step();
  }
  CHECK(program.device.timings > 0);
}

TEST_CASE_FIXTURE(Disk, "a search that has only begun keeps neither its problem nor a near one from being tuned") {
  const auto begin = [&](const std::function<double()>& blur) {
    Traffic brief(path);
    brief.device.blur = blur;
    REQUIRE(brief.call_until([&] { return brief.device.timings >= 25; }));
    brief.device.is_stalled = true;
  };
  const auto clean_times = [&] {
    return std::ranges::count_if(records(Process()).front().candidates,
                                 [](const auto& each) { return each.time_us && !each.note.ends_with(kBlurred); });
  };
  begin(nullptr);
  SUBCASE("in tune mode") { CHECK(Process({.database = path}).run().origin == TUNED_ORIGIN_TUNED); }
  SUBCASE("and strict mode refuses it") {
    CHECK_THROWS_WITH(Process({.database = path, .mode = Mode::strict}).run(), doctest::Contains("unfinished search"));
  }
  SUBCASE("and it hides no earlier record from strict mode") {
    cache::Record cut_short = records(Process()).front();
    for (cache::Candidate& each : cut_short.candidates) each.note.clear();
    --cut_short.created_us;
    cache::Database(path, cache::Database::Access::writable).add(cut_short);
    CHECK(Process({.database = path, .mode = Mode::strict}).run().origin == TUNED_ORIGIN_DATABASE);
  }
  SUBCASE("near, in tune mode") { CHECK(Process({.database = path}).run(kSize + 1).origin == TUNED_ORIGIN_TUNED); }
  SUBCASE("near") {
    Traffic program(path);
    program.run(kSize + 1);
    program.dispatcher.finish_tuning();
    CHECK(program.run(kSize + 1).origin == TUNED_ORIGIN_TUNED);
  }
  SUBCASE("and a blurred run leaves its times alone") {
    const auto before = clean_times();
    begin([] { return 2; });
    CHECK(clean_times() == before);
  }
}

TEST_CASE("no slice runs under capture, without its turn to time, or beyond its share of the memory") {
  Traffic program;
  std::optional<TimingLock> lock;
  SUBCASE("capture") { program.device.capturing = true; }
  SUBCASE("the lock") { lock.emplace(program.device, Settings(), TimingLock::Waiter::call); }
  SUBCASE("memory") { program.operation.fixture_bytes = (program.device.reported_free_bytes = 4 * kSize) / 3; }
  program.call_times(1000);
  CHECK(program.device.timings == 0);
  CHECK(program.run().variant == kBestGuess);

  lock.reset();
  program.device.capturing = false;
  program.device.reported_free_bytes = int64_t{64} << 30;
  CHECK(program.call_until([&] { return program.explain().variant == kFastest; }));
}

TEST_CASE("a slice borrows from the allocator of its call, and gives all back within that call") {
  Traffic program;
  int loans = 0;
  const tuned_allocator allocator{sizeof allocator, &loans,
                                  [](void* held, std::size_t bytes, void*) {
                                    ++*static_cast<int*>(held);
                                    return std::malloc(bytes);
                                  },
                                  [](void* held, void* data, void*) {
                                    --*static_cast<int*>(held);
                                    std::free(data);
                                  }};
  Call call = program.call();
  call.allocator = &allocator;
  while (program.device.timings < 10 && program.doubles(call) && loans == 0) program.device.clock_s += 1;
  CHECK(program.device.timings >= 10);
  CHECK(program.device.allocations == 0);
}

TEST_CASE("kernels are loaded while the stream is idle, or else once many calls have found it busy") {
  Traffic program;
  program.device.is_busy = true;
  program.pause_s = 1;
  for (int call = 0; call < 60; ++call) {
    program.step();
    usleep(2000);
  }
  CHECK(program.device.loads == 1);
  CHECK(program.call_until_searched());
}

TEST_CASE("a search without a compiler is put off, and the calls go on") {
  Traffic program;
  program.run();
  program.device.faults.does_not_compile = "";
  program.dispatcher.finish_tuning();
  CHECK(program.counters().pending == 1);
  CHECK(program.run().variant == kBestGuess);
}

TEST_CASE_FIXTURE(Disk, "a process takes the record that another has completed") {
  Traffic program(path);
  program.device.is_stalled = true;
  program.call_times(100);
  Traffic(path).calibrate();
  CHECK(program.call_until([&] { return program.explain().origin == TUNED_ORIGIN_DATABASE; }));
  CHECK(records(program).size() == 1);
}

TEST_CASE("many threads carry one search, while one of them waits for its end") {
  Traffic program;
  std::vector<std::jthread> threads;
  while (threads.size() < 6) {
    threads.emplace_back(
        [&, size = threads.size() % 2 == 0 ? kSize : 3 * kSize] { CHECK(program.call_until_searched(2, size)); });
  }
  program.call_times(20);
  program.dispatcher.finish_tuning();
  threads.clear();
  CHECK(program.counters().searches == 2);
  CHECK(program.run(3 * kSize).variant == kFastest);
}

TEST_CASE_FIXTURE(Disk, "exit stores the progress, and a forked child tunes for itself") {
  Traffic program(path);
  program.device.is_stalled = true;
  program.call_times(100);
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    program.device.is_stalled = false;
    const int before = program.device.timings;
    std::exit(program.call_until([&] { return program.device.timings > before + 20; }) ? 0 : 1);
  }
  int status = 1;
  waitpid(child, &status, 0);
  CHECK(status == 0);
  REQUIRE_FALSE(records(program).empty());
  CHECK_FALSE(records(program).front().complete);
}

}  // namespace
}  // namespace tuned::internal::fake
