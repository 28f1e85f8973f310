#include <doctest/doctest.h>

#include "conformance/suite/target.hpp"
#include "support/process.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

constexpr const char* kChild = "child: served from the database";

/// It adds to C, so a search that ran on the caller's memory would show.
Case accumulating_case() {
  Case call = dense_case({DType::int32}, {1000, 1030, 900});
  call.c.row_stride += 3;
  call.c.misalignment = 1;
  call.beta = 3;
  return call;
}

/// Multiplies, and says what did it.
Choice check_call(const Runtime& runtime) {
  const Staged staged(target().device, accumulating_case());
  staged.run(runtime);
  CHECK(staged.fault() == "");
  return runtime.explain(staged.a.view(), staged.b.view(), staged.c.view(), staged.options());
}

TEST_CASE(kChild* doctest::skip()) {
  CHECK(check_call(default_runtime()).origin == Origin::database);
  CHECK(read_file("/proc/self/maps").find("libnvrtc") == std::string::npos);
}

TEST_CASE("tuning: a cold call tunes and stores; another runtime or process neither times nor compiles") {
  const TemporaryFolder folder;
  const Settings settings{.database = folder / "db", .mode = Mode::tune};
  const Choice tuned = check_call(Runtime(settings));
  REQUIRE_MESSAGE(tuned.origin == Origin::tuned, tuned.reason);
  CHECK(tuned.time_us.has_value());
  const std::string stored = read_file(settings.database);

  const Choice found = check_call(Runtime(settings));
  CHECK(found.origin == Origin::database);
  CHECK(found.variant == tuned.variant);
  CHECK(found.time_us == tuned.time_us);

  CHECK(start_test_process(kChild, settings.database, folder / "log").failure().value_or("") == "");
  CHECK((read_file(settings.database) == stored));
}

}  // namespace
}  // namespace tuned::testing
