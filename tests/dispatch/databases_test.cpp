// What processes leave to each other: records, cubins, shipped files, and the settings that name them.
#include "cache/database.hpp"
#include "process.hpp"
#include "store/guarded_database.hpp"
#include "store/records.hpp"
#include "support/files.hpp"

namespace tuned::internal::fake {
namespace {

/// A database in which an earlier process has tuned kSize.
struct Tuned {
  Tuned() { record = Process({.database = path}).calibrate().record; }

  testing::TemporaryFolder folder;
  std::string path = folder / "tuned.db";
  cache::Record record;
};

TEST_CASE_FIXTURE(Tuned, "a later process needs no compiler, for the winner or the fallback") {
  CHECK(record.fallback == kFallback);
  Process later({.database = path});
  later.device.faults.does_not_compile = "";
  const Choice choice = later.run();
  CHECK(choice.variant == kFastest);
  CHECK(choice.origin == TUNED_ORIGIN_DATABASE);
  CHECK_FALSE(later.calibrate().searched);

  Call starved = later.call();
  starved.workspace = std::span<std::byte>();
  CHECK(later.run(starved).variant == kFallback);
  CHECK(later.device.timings == 0);
}

TEST_CASE_FIXTURE(Tuned, "a neighbour serves within a factor of 1.25, but not for calibrate") {
  for (const auto& [size, near] : {std::pair{250'000, true}, {250'001, false}, {160'000, true}, {159'999, false}}) {
    Process process({.shipped = {path}});
    CHECK(process.run(size).origin == (near ? TUNED_ORIGIN_NEIGHBOUR : TUNED_ORIGIN_TUNED));
    CHECK(process.dispatcher.misses().size() == (near ? 1 : 0));
    CHECK(process.calibrate(size).searched == near);
    CHECK(process.run(size).origin == TUNED_ORIGIN_TUNED);
  }
}

TEST_CASE_FIXTURE(Tuned, "a neighbour's winner is passed over where the change of size puts it behind the guess") {
  const auto first_choice = [&](Mode mode, int64_t size) {
    Process process({.shipped = {path}, .mode = mode});
    process.operation.tiled.size_that_tile_5_misfits = kSize + 1;
    return process.run(size);
  };
  CHECK(first_choice(Mode::tune, kSize + 1).origin == TUNED_ORIGIN_TUNED);
  CHECK(first_choice(Mode::tune, kSize + 2).origin == TUNED_ORIGIN_NEIGHBOUR);
  // A deployment would rather not compile.
  CHECK(first_choice(Mode::lookup, kSize + 1).origin == TUNED_ORIGIN_NEIGHBOUR);
}

TEST_CASE_FIXTURE(Tuned, "without a compiler, a neighbour that lags serves") {
  Process process({.shipped = {path}});
  process.operation.tiled.size_that_tile_5_misfits = kSize + 1;
  process.device.faults.does_not_compile = "";
  const Choice choice = process.run(kSize + 1);
  CHECK(choice.variant == kFastest);
  CHECK(choice.reason.starts_with("the winner of"));
}

TEST_CASE_FIXTURE(Tuned, "where the best guess cannot run, a neighbour that lags comes after the next best") {
  Process process({.shipped = {path}, .mode = Mode::background, .stored_cubins = false});
  process.operation.tiled.size_that_tile_5_misfits = kSize + 1;
  process.operation.plain.slowness = 0.01;
  process.device.faults.does_not_compile = "plain";
  const Choice choice = process.run(kSize + 1);
  CHECK(choice.variant == kBestGuess);
  CHECK(contains(choice.reason, "cannot be compiled"));
}

TEST_CASE_FIXTURE(Tuned, "lookup mode borrows from any size and any device of the architecture") {
  const std::string bytes = testing::read_file(path);
  Process process({.shipped = {path}, .mode = Mode::lookup});
  process.device.faults.does_not_compile = "";
  SUBCASE("this device") { CHECK(process.run().origin == TUNED_ORIGIN_SHIPPED); }
  SUBCASE("another") { process.device.description.processors = 7; }
  const Choice choice = process.run(5 * kSize);
  CHECK(choice.variant == kFastest);
  CHECK(choice.origin == TUNED_ORIGIN_NEIGHBOUR);
  CHECK_FALSE(choice.time_us.has_value());
  CHECK(process.device.timings == 0);
  CHECK(folder.file_count() == 1);
  CHECK(testing::read_file(path) == bytes);

  Process stranger({.shipped = {path}, .mode = Mode::lookup});
  stranger.device.description.architecture = "sm_2";
  CHECK(stranger.run().variant == kBestGuess);
}

TEST_CASE_FIXTURE(Tuned, "strict mode serves only what is stored") {
  Process process({.shipped = {path}, .mode = Mode::strict});
  CHECK(process.run().variant == kFastest);
  CHECK(fails(ErrorCode::not_tuned, R"("size": 200001, "prepared": false}]' | tuner --device 0)",
              [&] { process.run(kSize + 1); }));
  CHECK(process.dispatcher.misses().size() == 1);

  Process named({.database = folder / "it's.db", .mode = Mode::strict});
  CHECK(fails(ErrorCode::not_tuned, "--db '" + folder / R"(it'\''s.db')", [&] { named.run(); }));

  Process lacking({.shipped = {path, folder / "absent.db"}, .mode = Mode::strict});
  for (int call = 0; call < 2; ++call) CHECK(fails(ErrorCode::database_error, "absent.db", [&] { lacking.run(); }));
}

TEST_CASE_FIXTURE(Tuned, "a stale winner is the best guess and the first seed, and its cubins never run") {
  const auto update = [](Process& process, bool of_source) {
    if (of_source) {
      process.operation.tiled.edition = "second";
    } else {
      process.operation.tiled.current_revision = 2;
    }
  };
  for (const bool of_source : {true, false}) {
    Process looking({.shipped = {path}, .mode = Mode::lookup});
    CHECK_FALSE(is_stale(record, looking.operation.problem(kSize), looking.device.info()));
    update(looking, of_source);
    CHECK(is_stale(record, looking.operation.problem(kSize), looking.device.info()));
    const Choice choice = looking.run();
    CHECK(choice.variant == kFastest);
    CHECK(choice.origin == TUNED_ORIGIN_GUESS);
    CHECK(looking.device.compiles == (of_source ? 1 : 0));

    Process strict({.shipped = {path}, .mode = Mode::strict});
    update(strict, of_source);
    CHECK(fails(ErrorCode::not_tuned, "stale", [&] { strict.run(); }));

    Process near({.shipped = {path}});
    update(near, of_source);
    CHECK(near.run(kSize + 1).origin == TUNED_ORIGIN_TUNED);

    Process tuning({.database = path});
    update(tuning, of_source);
    std::vector<std::string> tried;
    record = tuning.calibrate(kSize, {.on_candidate = [&](const std::string& one) { tried.push_back(one); }}).record;
    CHECK(tried.at(0) == kFastest);
    record = Process({.database = path}).calibrate().record;
  }
}

TEST_CASE_FIXTURE(Tuned, "a record is fresh under any workspace limit") {
  CHECK(Process({.database = path, .workspace_limit_bytes = 2048}).run().origin == TUNED_ORIGIN_DATABASE);
}

TEST_CASE_FIXTURE(Tuned, "a stored variant outside its space reaches no compiler") {
  for (const char* variant : {"tiled{tile=99,stages=3,order=1}", "tiled{tile=3,stages=1,order=0}", "tiled", "#x"}) {
    record.candidates.front().variant = variant;
    std::filesystem::remove(path);
    cache::Database(path, cache::Database::Access::writable).add(record);
    CHECK(Process({.shipped = {path}, .mode = Mode::lookup}).run().variant == kBestGuess);
  }
}

TEST_CASE_FIXTURE(Tuned, "a cubin that the driver refuses is compiled again, and replaced") {
  for (const int compiles : {1, 0}) {
    Process process({.database = path});
    process.device.driver = "new";
    CHECK(process.run().origin == TUNED_ORIGIN_DATABASE);
    CHECK(process.device.compiles == compiles);
  }
}

/// Changes every place in a file that holds the text, as a bad disk would.
void damage(const std::string& path, const std::string& text) {
  std::string bytes = testing::read_file(path);
  REQUIRE(contains(bytes, text));
  for (auto at = bytes.find(text); at != std::string::npos; at = bytes.find(text)) bytes[at] ^= 1;
  testing::write_file(path, bytes);
}

TEST_CASE_FIXTURE(Tuned, "a damaged cubin is compiled again") {
  damage(path, "oldtiled");
  Process process({.shipped = {path}});
  process.device.driver = "nld";  // it would take the damaged image
  CHECK(process.run().origin == TUNED_ORIGIN_SHIPPED);
  CHECK(process.device.compiles == 1);
}

TEST_CASE_FIXTURE(Tuned, "a damaged record costs only itself, and one warning") {
  record.problem.extents[0] = 9 * kSize;
  record.compiler = "to be damaged";
  cache::Database(path, cache::Database::Access::writable).add(record);
  damage(path, record.compiler);
  Process process({.shipped = {path}, .mode = Mode::lookup});
  process.device.faults.does_not_compile = "";
  const std::string warnings = stderr_of([&] {
    CHECK(process.run(9 * kSize).origin != TUNED_ORIGIN_SHIPPED);
    CHECK(process.run().origin == TUNED_ORIGIN_SHIPPED);
  });
  CHECK(std::ranges::count(warnings, '\n') == 1);
}

TEST_CASE_FIXTURE(Tuned, "a database that another process kept locked is used again after a pause") {
  double now_s = 0;
  GuardedDatabase guarded(path, TUNED_ORIGIN_DATABASE, {.log_sink = [](const auto&...) {}}, [&] { return now_s; });
  guarded.read([](const auto&) { throw cache::DatabaseError("locked", cache::DatabaseError::Reach::moment); });
  for (const int expected : {0, 2}) {
    int uses = 0;
    guarded.read([&](const auto&) { ++uses; });
    guarded.write([&](auto&) { ++uses; });
    CHECK(uses == expected);
    now_s += GuardedDatabase::kPauseS;
  }
}

TEST_CASE_FIXTURE(Tuned, "a database that is replaced or deleted while open is followed") {
  Process process({.database = path});
  process.run();
  testing::write_file(folder / "copy", testing::read_file(path));
  SUBCASE("replaced") { std::filesystem::rename(folder / "copy", path); }
  SUBCASE("deleted") { std::filesystem::remove(path); }
  CHECK(stderr_of([&] { CHECK(process.run(3 * kSize).origin == TUNED_ORIGIN_TUNED); }).empty());
  CHECK(Process({.database = path}).run(3 * kSize).origin == TUNED_ORIGIN_DATABASE);
}

TEST_CASE_FIXTURE(Tuned, "calibrate in a deployment takes an incomplete record as it is") {
  record.complete = false;
  std::vector<cache::Cubin> cubins = cache::Database(path, cache::Database::Access::read_only).contents().cubins;
  std::filesystem::remove(path);
  cache::Database(path, cache::Database::Access::writable).add(record, cubins);
  for (const Mode mode : {Mode::lookup, Mode::strict, Mode::tune}) {
    Process process({.shipped = {path}, .mode = mode});
    if (mode == Mode::tune) process.operation.fixture_bytes = int64_t{1} << 40;
    CHECK_FALSE(process.calibrate().searched);
    CHECK(process.run().origin == TUNED_ORIGIN_SHIPPED);
  }
}

TEST_CASE_FIXTURE(Tuned, "without stored cubins no code from a database runs, even if it is loaded") {
  Process process({.database = path});
  process.run();
  CHECK(process.device.compiles == 0);
  Dispatcher wary({.database = path, .stored_cubins = false});
  CHECK(wary.choose(process.device, process.call()).variant == kFastest);
  CHECK(process.device.compiles == 1);
}

TEST_CASE("a guess is not stored as a measurement, but its cubins are, by whichever runtime") {
  const testing::TemporaryFolder folder;
  const Settings settings{.database = folder / "private/guess.db", .mode = Mode::lookup};
  Process first({.mode = Mode::lookup});
  first.run();
  Dispatcher second(settings);
  second.explain(first.device, first.call());
  CHECK(folder.file_count() == 0);
  second.choose(first.device, first.call());
  CHECK(first.device.compiles == 1);
  CHECK(std::filesystem::status(folder / "private").permissions() == std::filesystem::perms::owner_all);

  Process later(settings);
  CHECK(later.run().origin == TUNED_ORIGIN_GUESS);
  CHECK(later.device.compiles == 0);
}

TEST_CASE("a fault of a database costs one warning") {
  const testing::TemporaryFolder folder;
  const std::string letter = "Not a database, but a letter that somebody wants to keep.";
  testing::write_file(folder / "letter", letter);
  Settings settings;
  SUBCASE("a foreign file") { settings.database = folder / "letter"; }
  SUBCASE("a folder that cannot be made") { settings.database = folder / "letter/tuned.db"; }
  SUBCASE("a foreign shipped file") { settings.shipped = {folder / "letter"}; }
  SUBCASE("a missing shipped file") { settings.shipped = {folder / "absent.db"}; }

  Process process(settings);
  const std::string warnings = stderr_of([&] {
    CHECK(process.run().variant == kFastest);
    CHECK(process.run(kSize + 1).origin == TUNED_ORIGIN_NEIGHBOUR);
    CHECK(process.calibrate(2 * kSize).searched);
  });
  CHECK(std::ranges::count(warnings, '\n') == 1);
  CHECK(contains(warnings, folder.path()));
  CHECK(testing::read_file(folder / "letter") == letter);
  CHECK(folder.file_count() == 1);
}

/// Settings from an environment that has just these variables.
Settings settings_from(const std::map<std::string, std::string>& variables, const tuned_settings& given = {}) {
  for (const char* name : {"HOME", "XDG_CACHE_HOME", "TUNED_DB", "TUNED_SHIPPED_DB", "TUNED_MODE", "TUNED_VARIANT",
                           "TUNED_CHECK", "TUNED_LOG"}) {
    unsetenv(name);
  }
  for (const auto& [name, value] : variables) setenv(name.c_str(), value.c_str(), 1);
  return resolve_settings(given);
}

TEST_CASE("settings come from the caller, then the environment, then the defaults") {
  CHECK(settings_from({}).database == ":memory:");
  CHECK(settings_from({}).mode == Mode::background);
  CHECK(settings_from({{"HOME", "/h"}, {"XDG_CACHE_HOME", "relative"}}).database == "/h/.cache/tuned/calibration.db");
  CHECK(settings_from({{"HOME", "/h"}, {"XDG_CACHE_HOME", "/x"}}).database == "/x/tuned/calibration.db");
  CHECK(settings_from({{"TUNED_SHIPPED_DB", "a.db"}}).mode == Mode::lookup);

  const std::map<std::string, std::string> variables{{"TUNED_DB", "env.db"},    {"TUNED_SHIPPED_DB", "a.db::b.db"},
                                                     {"TUNED_MODE", " Strict"}, {"TUNED_VARIANT", "limbs"},
                                                     {"TUNED_CHECK", "1"},      {"TUNED_LOG", "on"}};
  Settings settings = settings_from(variables);
  CHECK(settings.database == "env.db");
  CHECK(settings.shipped == std::vector<std::string>{"a.db", "b.db"});
  CHECK(settings.mode == Mode::strict);
  CHECK(settings.variant == "limbs");
  CHECK((settings.check && settings.log && settings.stored_cubins && !settings.workspace_limit_bytes));

  const char* shipped = "given.db";
  const std::size_t limit = SIZE_MAX;
  settings =
      settings_from(variables, {sizeof(tuned_settings), TUNED_MODE_TUNE, "own.db", &shipped, 1, "", &limit,
                                TUNED_SWITCH_OFF, TUNED_SWITCH_OFF, TUNED_SWITCH_OFF, nullptr, nullptr, nullptr});
  CHECK(settings.database == "own.db");
  CHECK(settings.shipped == std::vector<std::string>{"given.db"});
  CHECK(settings.mode == Mode::tune);
  CHECK(settings.variant.empty());
  CHECK(settings.workspace_limit_bytes == INT64_MAX);
  CHECK_FALSE((settings.check || settings.log || settings.stored_cubins));
}

TEST_CASE("a bad setting is named with its value") {
  constexpr auto kInvalid = ErrorCode::invalid_argument;
  CHECK(fails(kInvalid, "TUNED_MODE is 'fast'", [] { settings_from({{"TUNED_MODE", "fast"}}); }));
  CHECK(fails(kInvalid, "TUNED_LOG is '2'", [] { settings_from({{"TUNED_LOG", "2"}}); }));
  tuned_settings given{};
  given.check = 7;
  CHECK(fails(kInvalid, "check is 7", [&] { settings_from({}, given); }));
  given.mode = 9;
  CHECK(fails(kInvalid, "mode 9", [&] { settings_from({}, given); }));
  given.shipped_count = 2;
  CHECK(fails(kInvalid, "shipped_count is 2", [&] { settings_from({}, given); }));
}

}  // namespace
}  // namespace tuned::internal::fake
