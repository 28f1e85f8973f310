#include <doctest/doctest.h>

#include <array>
#include <cmath>
#include <cstdlib>
#include <numeric>
#include <tuned/kernel.hpp>

#include "cuda/cuda.hpp"
#include "host_gpu.hpp"
#include "support/files.hpp"

using tuned::custom_test::HostGpu;

namespace tuned::internal::cuda {

int current_ordinal(Stream) { return 0; }
bool is_capturing(Stream) { return HostGpu::current()->capturing; }
void wait_for(Stream) {}

Location locate(const void* pointer) {
  return {pointer == HostGpu::current()->in_host_memory ? Location::Space::host : Location::Space::device};
}
GpuScope::GpuScope(int, Stream) : device_(HostGpu::current()) {}
GpuScope::~GpuScope() = default;

}  // namespace tuned::internal::cuda

namespace tuned::custom_test {
namespace {

using Axpy = Kernel<InOut<int>, In<int>, int, Size<int>>;
using Fill = Kernel<Out<float>, Size<int>>;

constexpr int kCount = 100;
constexpr const char* kDefault = "kernel{kThreads=64,kItems=1}";
constexpr const char* kFastest = "kernel{kThreads=128,kItems=4}";
constexpr const char* kSecond = "kernel{kThreads=128,kItems=2}";

bool contains(const std::string& text, std::string_view part) { return text.find(part) != std::string::npos; }

/// The message of the error, which must have this code.
std::string refusal(const std::function<void()>& work, ErrorCode code = ErrorCode::invalid_argument) {
  try {
    work();
  } catch (const Error& error) {
    CHECK_MESSAGE(error.code() == code, std::string(error.what()));
    return error.what();
  }
  return "nothing was thrown";
}

template <class Declaration>
Declaration declare() {
  return {.name = "axpy",
          .source = "the source",
          .tunables = {{"kThreads", {64, 32, 128, 256}}, {"kItems", {1, 2, 4}}},
          .allows = [](const Config& c) { return c["kThreads"] * c["kItems"] <= 512; },
          .geometry =
              [](const Config& c) { return Geometry{{c.blocks(0, c["kThreads"] * c["kItems"])}, {c["kThreads"]}}; }};
}

double time_of(const Run& run) { return 10 + std::abs(run["kThreads"] - 128) + 12.0 / run["kItems"]; }
bool is_fastest(const Run& run) { return run["kThreads"] == 128 && run["kItems"] == 4; }

void axpy_on_host(int* y, const int* x, int a, int count) {
  for (int index = 0; index < count; ++index) y[index] += a * x[index];
}

double run_axpy(const Run& run) {
  axpy_on_host(run.argument<int*>(0), run.argument<const int*>(1), run.argument<int>(2), run.argument<int>(3));
  return time_of(run);
}

struct Program {
  explicit Program(const Settings& settings = {.database = ":memory:"}) : runtime(settings) { gpu.kernel = run_axpy; }

  /// Checks one call of y += 3 x, and says what served it.
  Choice run(int count = kCount, const std::string& variant = "") {
    const Axpy axpy(declaration);
    std::vector<int> x(count);
    std::iota(x.begin(), x.end(), 1);
    std::vector<int> y(count, 5);
    std::vector<int> expected = y;
    axpy_on_host(expected.data(), x.data(), 3, count);
    axpy({y.data(), count}, {x.data(), count}, 3, count, {.variant = variant, .runtime = &runtime});
    CHECK(y == expected);
    return axpy.explain({y.data(), count}, {x.data(), count}, 3, count, {.variant = variant, .runtime = &runtime});
  }

  /// Tunes a kernel that writes `usual`, while its fastest config writes `odd`, and says whether that one won.
  bool accepts(const std::vector<float>& usual, const std::vector<float>& odd, const Fill::Declaration& filling) {
    runtime.configure({.database = ":memory:"});
    gpu.kernel = [&](const Run& run) {
      std::ranges::copy(is_fastest(run) ? odd : usual, run.argument<float*>(0));
      return time_of(run);
    };
    const Fill fill(filling);
    Buffer<float> out(0, usual);
    fill(out, out.size(), here);
    return fill.explain(out, out.size(), here).variant == kFastest;
  }

  HostGpu gpu;
  Runtime runtime;
  LaunchOptions here{.runtime = &runtime};
  Axpy::Declaration declaration = declare<Axpy::Declaration>();
};

TEST_CASE_FIXTURE(Program, "an accumulating kernel is tuned on fresh copies, and runs once on the caller's buffers") {
  gpu.kernel = [](const Run& run) {
    CHECK(run.argument<int*>(0)[0] == 5);
    CHECK(run["kThreads"] * run["kItems"] <= 512);
    return run_axpy(run);
  };
  const Choice choice = run();
  CHECK(choice.variant == kFastest);
  CHECK(choice.origin == Origin::tuned);
  CHECK(choice.time_us == 13);
  CHECK(gpu.callers_launches == 1);
  CHECK(gpu.compiles == 11);
  CHECK(run(kCount + 10).origin == Origin::neighbour);
}

TEST_CASE_FIXTURE(Program, "a launch has the geometry of its config and size, and a warm one calls no callback") {
  int calls = 0;
  declaration.geometry = [&](const Config& c) {
    ++calls;
    return Geometry{{2, c.size(0), 4}, {c["kItems"], 6, 7}, 8 * c["kThreads"]};
  };
  gpu.kernel = [](const Run& run) {
    const internal::Launch& launch = run.launch;
    CHECK((launch.blocks == 2 && launch.blocks_yz == std::array{1, 4}));
    CHECK((launch.threads == run["kItems"] && launch.threads_yz == std::array{6, 7}));
    CHECK(launch.shared_bytes == 8 * run["kThreads"]);
    return run_axpy(run);
  };
  const Axpy axpy(declaration);
  Buffer<int> y(0, std::vector{1});
  axpy(y, y, 1, 1, here);
  calls = 0;
  axpy(y, y, 1, 1, here);
  CHECK(calls == 0);
  CHECK(y.download() == std::vector{4});
  axpy({nullptr, 0}, {nullptr, 0}, 1, 0, here);
  CHECK(gpu.callers_launches == 2);
}

TEST_CASE_FIXTURE(Program, "copies overlap and are aligned as the caller's buffers are") {
  std::vector<int> memory(kCount + 2, 1);
  gpu.kernel = [&](const Run& run) {
    CHECK(run.argument<int*>(0) + 1 == run.argument<const int*>(1));
    CHECK(run.argument<std::uintptr_t>(0) % 256 == reinterpret_cast<std::uintptr_t>(&memory[1]) % 256);
    return run_axpy(run);
  };
  declaration.reference = axpy_on_host;
  const Axpy axpy(declaration);
  axpy({&memory[1], kCount}, {&memory[2], kCount}, 1, kCount, here);
  CHECK(gpu.timings > 0);
  CHECK(std::accumulate(memory.begin(), memory.end(), 0) == 2 * kCount + 2);
}

TEST_CASE_FIXTURE(Program, "a config that is wrong, strays, or does not build or launch cannot win") {
  std::function<void(int* y, const int* x)> fault = [](int*, const int*) {};
  SUBCASE("one bit") {
    fault = [](int* y, const int*) { y[kCount - 1] ^= 1; };
  }
  SUBCASE("before the buffer") {
    fault = [](int* y, const int*) { y[-1] = 0; };
  }
  SUBCASE("one guard copied to another") {
    fault = [](int* y, const int* x) { y[kCount] = x[kCount]; };
  }
  SUBCASE("a refused launch") {
    fault = [](int*, const int*) { throw Error(ErrorCode::unsupported, "no registers"); };
  }
  SUBCASE("no code") { gpu.does_not_compile = "kItems = 4"; }
  gpu.kernel = [&](const Run& run) {
    const double time_us = run_axpy(run);
    if (is_fastest(run)) fault(run.argument<int*>(0), run.argument<const int*>(1));
    return time_us;
  };
  CHECK(run().variant == kSecond);
}

TEST_CASE_FIXTURE(Program, "a reference overrules the default config") {
  declaration.tunables = {{"kThreads", {128, 64}}, {"kItems", {4}}};
  declaration.reference = axpy_on_host;
  gpu.kernel = [](const Run& run) { return is_fastest(run) ? 1 : run_axpy(run); };
  CHECK(run().variant == "kernel{kThreads=64,kItems=4}");
  gpu.kernel = time_of;
  CHECK(contains(refusal([&] { run(10); }), "in argument 0, element 0 is 5, not 8"));
  CHECK(gpu.callers_launches == 1);
}

TEST_CASE_FIXTURE(Program, "floats have a tolerance, which excuses no NaN, infinity or unwritten element") {
  auto filling = declare<Fill::Declaration>();
  CHECK(accepts({1, 0, NAN, INFINITY}, {1.00005F, 1e-6F, -NAN, INFINITY}, filling));
  CHECK(!accepts({1, 1}, {1, 1.001F}, filling));
  CHECK(!accepts({1, 1}, {1, NAN}, filling));
  CHECK(!accepts({1, INFINITY}, {1, 1}, filling));
  CHECK(!accepts({1, 0}, {1}, filling));
  filling.tolerance = 0.01;
  CHECK(accepts({1, 1}, {1, 1.001F}, filling));
  filling.tolerance = 0;
  CHECK(!accepts({1, 1}, {1, 1.0000002F}, filling));
  filling.absolute_tolerance = 0.5;
  CHECK(accepts({1, 1}, {1, 1.25F}, filling));
}

TEST_CASE_FIXTURE(Program, "an unchecked buffer may differ between configs, and a struct is passed as it is") {
  using Pair = std::array<double, 2>;
  using Noting = Kernel<Out<Pair>, Unchecked<int>, Pair, Size<int>>;
  gpu.kernel = [](const Run& run) {
    *run.argument<Pair*>(0) = run.argument<Pair>(2);
    *run.argument<int*>(1) = run["kItems"];
    return time_of(run);
  };
  Pair out{};
  int note = 0;
  Noting(declare<Noting::Declaration>())({&out, 1}, {&note, 1}, {1.5, 2.5}, 1, here);
  CHECK((out == Pair{1.5, 2.5} && note == 4));
}

TEST_CASE_FIXTURE(Program, "a buffer that is too short for the default config is an error") {
  Buffer<int> y(0, std::vector<int>(kCount));
  const Axpy axpy(declaration);
  CHECK(contains(refusal([&] { axpy({y.data(), 50}, {y.data(), 50}, 1, kCount, here); }), "wrote past the end of"));
  CHECK(gpu.callers_launches == 0);
}

TEST_CASE_FIXTURE(Program, "a source that does not compile gives the whole log, after few attempts") {
  declaration.tunables.push_back({"kMore", {1, 2, 3, 4, 5, 6, 7, 8, 9, 10}});
  gpu.does_not_compile = "the source";
  SUBCASE("with a reference") { declaration.reference = axpy_on_host; }
  SUBCASE("without") {}
  CHECK(contains(refusal([&] { run(); }, ErrorCode::compile_error), "the end of a long log"));
  CHECK(gpu.compiles <= 16);
}

TEST_CASE_FIXTURE(Program, "the default serves under capture, in lookup mode, and without room for copies") {
  SUBCASE("capture") { gpu.capturing = true; }
  SUBCASE("lookup") { runtime.configure({.database = ":memory:", .mode = Mode::lookup}); }
  SUBCASE("no room") { gpu.room_bytes = 1000; }
  CHECK(run().variant == kDefault);
  CHECK(gpu.timings == 0);
}

TEST_CASE_FIXTURE(Program, "a config can be forced, and one near the default stands in where that is not allowed") {
  CHECK(run(kCount, "kernel{kItems=2}").variant == "kernel{kThreads=64,kItems=2}");
  CHECK(
      contains(refusal([&] { run(kCount, "kernel{kThreads=256,kItems=4}"); }, ErrorCode::unsupported), "restriction"));
  CHECK(gpu.timings == 0);
  declaration.allows = [](const Config& c) { return c["kThreads"] > c.size(0); };
  CHECK(run().variant == kFastest);
  CHECK(contains(refusal([&] { run(1000); }, ErrorCode::unsupported), "its restriction does not allow it"));
}

TEST_CASE_FIXTURE(Program, "a space of 10^18 configs is neither listed nor compiled whole") {
  for (int axis = 0; axis < 17; ++axis) {
    declaration.tunables.push_back({"k" + std::to_string(axis), {0, 1, 2, 3, 4, 5, 6, 7, 8, 9}});
  }
  CHECK(run().origin == Origin::tuned);
  CHECK(gpu.compiles <= 256);
  CHECK(run(kCount, "kernel{k3=7}").origin == Origin::forced);
  CHECK(
      contains(refusal([&] { run(kCount, "kernel{kThreads=256,kItems=4}"); }, ErrorCode::unsupported), "restriction"));
}

TEST_CASE("a winner is stored and shipped, until the source or a list is edited") {
  const testing::TemporaryFolder folder;
  CHECK(Program({.database = folder / "db"}).run().origin == Origin::tuned);

  Program later({.database = ":memory:", .shipped = {folder / "db"}, .mode = Mode::strict});
  const Choice found = later.run();
  CHECK((found.origin == Origin::shipped && found.variant == kFastest));
  CHECK((later.gpu.compiles == 0 && later.gpu.timings == 0));

  SUBCASE("source") { later.declaration.source += " "; }
  SUBCASE("values") { later.declaration.tunables[1].values.push_back(8); }
  SUBCASE("tunables") { later.declaration.tunables.push_back({"kMore", {1}}); }
  const std::string message = refusal([&] { later.run(); }, ErrorCode::not_tuned);
  CHECK((contains(message, "only a stale record") && contains(message, "its own program")));
  later.runtime.configure({.database = folder / "db"});
  CHECK(later.run().origin == Origin::tuned);
}

/// What the tuner command writes, after it has succeeded.
std::string tuner(const testing::TemporaryFolder& folder, const std::string& words) {
  const int status =
      std::system(fmt::format("cd '{}' && '{}' {} > log 2>&1", folder.path(), TUNER_PATH, words).c_str());
  const std::string log = testing::read_file(folder / "log");
  CHECK_MESSAGE(status == 0, words, ": ", log);
  return log;
}

TEST_CASE("tuner lists, merges, prunes, exports and reports a kernel's rows, and skips what it would have to run") {
  const testing::TemporaryFolder folder;
  Program({.database = folder / "one.db"}).run(100);
  Program({.database = folder / "two.db"}).run(1000);
  tuner(folder, "merge one.db two.db --db all.db");
  tuner(folder, "prune --db all.db");
  const std::string list = tuner(folder, "list --db all.db");
  CHECK((contains(list, "kernel:axpy int32 100 ") && contains(list, "kernel:axpy int32 1000 ")));
  CHECK(contains(tuner(folder, "list --op kernel:axpy --db all.db"), kFastest));
  CHECK(contains(tuner(folder, "explain --db all.db"), kSecond));
  const std::string verdict = tuner(folder, "verify --db all.db");
  CHECK((contains(verdict, "skipped") && contains(verdict, "kernel:axpy")));
  tuner(folder, "report report.html --db all.db");
  CHECK(contains(testing::read_file(folder / "report.html"), "kernel:axpy"));

  tuner(folder, "export shipped.db --db all.db");
  Program deployed({.database = folder / "local.db", .shipped = {folder / "shipped.db"}});
  deployed.gpu.does_not_compile = "";
  CHECK(deployed.run(100).origin == Origin::shipped);
  CHECK(deployed.run(1000).origin == Origin::shipped);
  CHECK(deployed.run(10).variant == kFastest);
  testing::write_file(folder / "misses.json", deployed.runtime.misses());
  CHECK(contains(tuner(folder, "--device cpu --workload misses.json --db all.db"), "skipped kernel:axpy"));
}

TEST_CASE_FIXTURE(Program, "calibrate tunes in any mode and leaves the buffers alone; lookup takes the nearest") {
  runtime.configure({.database = ":memory:", .mode = Mode::lookup});
  Buffer<int> y(0, std::vector{1, 2});
  Axpy(declaration).calibrate(y, y, 1, 2, here);
  CHECK(y.download() == std::vector{1, 2});
  const Choice choice = run();
  CHECK((choice.origin == Origin::neighbour && choice.variant == kFastest));
}

TEST_CASE_FIXTURE(Program, "a kernel's plans and misses outlive it, and never serve another") {
  runtime.configure({.database = ":memory:", .mode = Mode::lookup});
  const auto captured = std::make_shared<int>();
  for (int threads = 1; threads <= 20; ++threads) {
    declaration.geometry = [threads, captured](const Config&) { return Geometry{{}, {threads}}; };
    gpu.kernel = [&](const Run& run) {
      CHECK(run.launch.threads == threads);
      return run_axpy(run);
    };
    run();
  }
  declaration = {};
  CHECK(captured.use_count() == 1);
  CHECK(contains(runtime.misses(), R"({"op": "kernel:axpy", "size0": 100)"));
  runtime.calibrate(runtime.misses(), {.device = kCpu});
}

TEST_CASE_FIXTURE(Program, "what a callback throws leaves the launch") {
  declaration.reference = [](int*, const int*, int, int) { throw std::range_error("mine"); };
  CHECK_THROWS_AS(run(), std::range_error);
  declaration.allows = [](const Config& c) { return c["kTypo"] > 0; };
  CHECK(refusal([&] { run(); }) == "the kernel has no tunable 'kTypo'");
  CHECK(gpu.callers_launches == 0);
}

TEST_CASE_FIXTURE(Program, "a source may be a file") {
  const testing::TemporaryFolder folder;
  testing::write_file(folder / "a\"b.cu", "\xef\xbb\xbf// from a file");
  declaration.source = "";
  declaration.file = folder / "a\"b.cu";
  gpu.kernel = [](const Run& run) {
    CHECK(contains(run.source, "#line 1 \"a_b.cu\"\n// from a file\n"));
    return run_axpy(run);
  };
  run();
}

TEST_CASE("a bad declaration is refused") {
  const auto refused = [](void (*edit)(Axpy::Declaration&), std::string_view part) {
    auto declaration = declare<Axpy::Declaration>();
    edit(declaration);
    const std::string message = refusal([&] { const Axpy axpy(declaration); });
    CHECK_MESSAGE(contains(message, part), message);
  };
  using Edited = Axpy::Declaration&;
  refused([](Edited d) { d.name = "a b"; }, "identifier, not 'a b'");
  refused([](Edited d) { d.function = "f); int x = (0"; }, "not the name of a function");
  refused([](Edited d) { d.tunables[0].name = "k = 1; int j"; }, "identifier");
  refused([](Edited d) { d.tunables[0].name = "1k"; }, "identifier");
  refused([](Edited d) { d.tunables[0].name = "kItems"; }, "declared twice");
  refused([](Edited d) { d.tunables[0].values = {}; }, "no values");
  refused([](Edited d) { d.tunables[0].values = {7, 1, 7}; }, "value 7 twice");
  refused([](Edited d) { d.tunables.resize(65); }, "limit is 64 tunables");
  refused([](Edited d) { d.source = ""; }, "no source");
  refused([](Edited d) { d.file = "x.cu"; }, "not both");
  refused([](Edited d) { std::swap(d.file, d.source), d.source = ""; }, "cannot read the kernel 'the source'");
  refused([](Edited d) { d.geometry = nullptr; }, "no geometry");
  refused([](Edited d) { d.tolerance = NAN; }, "tolerance cannot be nan");
  using Reading = Kernel<In<int>, Size<int>>;
  CHECK(contains(refusal([] { const Reading kernel(declare<Reading::Declaration>()); }),
                 "no buffer is declared as an output"));
}

TEST_CASE_FIXTURE(Program, "from C, a wrong count or size of arguments is an error") {
  struct Newer {
    tuned_parameter known;
    std::int64_t more;
  };
  const std::array parameters{Newer{{sizeof(Newer), TUNED_ROLE_OUT, TUNED_INT32, 0}, 0},
                              Newer{{sizeof(Newer), TUNED_ROLE_SIZE, TUNED_INT16, 0}, 0}};
  tuned_kernel_declaration given{};
  given.struct_size = sizeof given;
  given.name = given.source = "fill";
  given.parameters = &parameters[0].known;
  given.parameter_count = parameters.size();
  given.geometry = [](void*, const std::int32_t*, const std::int64_t* sizes, tuned_geometry*) {
    return sizes[0] == 9 ? -3 : 0;
  };
  tuned_kernel* kernel = nullptr;
  REQUIRE(tuned_kernel_create(&given, &kernel) == TUNED_OK);
  gpu.kernel = [](const Run& run) { return *run.argument<int*>(0) = run.argument<short>(1); };

  std::array<int, 2> out{};
  short size = 2;
  const auto launch = [&](const std::vector<tuned_argument>& arguments) {
    return refusal([&] {
      detail::check(tuned_kernel_launch(runtime.raw(), kernel, arguments.data(), arguments.size(), nullptr));
    });
  };
  CHECK(launch({{out.data(), 8}}) == "fill takes 2 arguments, not 1");
  CHECK(launch({{out.data(), 8}, {&size, 4}}) == "argument 1 of fill has 4 bytes, but its type, int16, has 2");
  CHECK(launch({{out.data(), 7}, {&size, 2}}) == "argument 0 of fill has 7 bytes, which no buffer of int32 has");
  CHECK(launch({{nullptr, 8}, {&size, 2}}) == "argument 0 of fill is null, but has 8 bytes");
  CHECK(contains(launch({{reinterpret_cast<char*>(out.data()) + 1, 4}, {&size, 2}}), "not aligned"));
  const std::vector<tuned_argument> right{{out.data(), 8}, {&size, 2}};
  size = -1;
  CHECK(launch(right) == "argument 1 of fill is a size, and cannot be -1");
  size = 9;
  CHECK(launch(right) == "the geometry callback of fill failed with -3");
  size = 2;
  gpu.in_host_memory = out.data();
  CHECK(contains(launch(right), "argument 0 of fill is in host memory"));
  CHECK(out[0] == 0);
  gpu.in_host_memory = nullptr;
  CHECK(launch(right) == "nothing was thrown");
  CHECK(out[0] == 2);
  tuned_kernel_destroy(kernel);
  CHECK(contains(refusal([] { const Size<int> too_large(std::int64_t{1} << 31); }), "too large"));
}

}  // namespace
}  // namespace tuned::custom_test
