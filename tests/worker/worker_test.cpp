// The child is this program again, searching on a fake GPU with faults.
#include "worker/worker.hpp"

#include <doctest/doctest.h>

#include <csignal>
#include <cstdlib>

#include "cache/database.hpp"
#include "dispatch/process.hpp"
#include "support/files.hpp"

namespace tuned::internal::fake {
namespace {

constexpr const char* kChild = "child: searches on a faulty device";
constexpr const char* kKills = "tiled{tile=2,stages=1,order=0}";
constexpr const char* kHangs = "tiled{tile=1,stages=2,order=0}";
constexpr int64_t kFatalSize = 666;

TEST_CASE(kChild* doctest::skip()) {
  Process process({.database = std::getenv("TUNED_DB")});
  process.device.faults.crashes = kFastest;
  process.device.faults.kills_process = kKills;
  process.device.faults.hangs = kHangs;
  std::signal(SIGABRT, SIG_DFL);
  const std::array<const Operation*, 1> operations{&process.operation};
  tuner::serve(operations, process.device.info(), [&](const Problem& problem, const CalibrateOptions& options) {
    if (problem.extents[0] == kFatalSize) std::abort();
    return process.dispatcher.calibrate(process.device, problem, options);
  });
}

std::string note_of(const cache::Record& record, std::string_view variant) {
  const auto found = std::ranges::find(record.candidates, variant, &cache::Candidate::variant);
  REQUIRE(found != record.candidates.end());
  CHECK_FALSE(found->time_us.has_value());
  return found->note;
}

TEST_CASE("a candidate that faults, crashes or hangs costs only itself, and is never run again") {
  const testing::TemporaryFolder folder;
  setenv("TUNED_DB", (folder / "db").c_str(), 1);
  Process later({.database = folder / "db"});
  tuner::Worker worker({"/proc/self/exe", "--no-skip", std::string("-tc=") + kChild}, later.device.info(), 2);

  CHECK(fails(ErrorCode::internal_error, "between candidates: its process died (Aborted)",
              [&] { worker.calibrate(later.operation.problem(kFatalSize), {}); }));
  const Calibration result = worker.calibrate(later.operation.problem(kSize), {.exhaustive = true});
  CHECK(result.searched);
  CHECK(result.record.complete);
  CHECK(result.record.winner().variant == kSecondFastest);
  CHECK_FALSE(worker.calibrate(later.operation.problem(kSize), {}).searched);

  const cache::Record stored = later.calibrate().record;
  CHECK(stored.winner().time_us == result.record.winner().time_us);
  CHECK(contains(note_of(stored, kFastest), "an illegal address"));
  CHECK(contains(note_of(stored, kKills), "Aborted"));
  CHECK(contains(note_of(stored, kHangs), "did not end"));

  CHECK(fails(ErrorCode::unsupported, "fault", [&] { later.run(kSize, kHangs); }));
  later.operation.tiled.current_revision = 2;
  CHECK(later.calibrate().record.winner().variant == kFastest);
}

}  // namespace
}  // namespace tuned::internal::fake
