// What becomes of a writable database that is damaged, deleted or not to be trusted.
#include <doctest/doctest.h>
#include <sys/stat.h>
#include <sys/wait.h>

#include <filesystem>

#include "cache/database.hpp"
#include "process.hpp"
#include "support/files.hpp"

namespace tuned::internal::fake {
namespace {

struct CacheFile {
  CacheFile() { Process(as_default()).run(); }

  [[nodiscard]] Settings as_default() const { return {.database = path, .database_is_default = true}; }
  [[nodiscard]] cache::Contents contents() const {
    return cache::Database(path, cache::Database::Access::read_only).contents();
  }

  /// The warnings of a process that meets the stored problem and another.
  static std::string warnings_of(const Settings& settings) {
    return stderr_of([&] {
      Process process(settings);
      process.run();
      process.run(9 * kSize);
    });
  }

  testing::TemporaryFolder folder;
  std::string path = folder / "calibration.db";
};

TEST_CASE_FIXTURE(CacheFile, "a damaged default database is set aside whole, and begun again") {
  const std::string whole = testing::read_file(path);
  for (const std::string& damaged : {whole.substr(0, whole.size() / 2), whole.substr(0, 50), std::string(9000, 'x')}) {
    testing::write_file(path, damaged);
    const std::string warnings = warnings_of(as_default());
    CHECK(std::ranges::count(warnings, '\n') == 1);
    const std::size_t name = warnings.find(path + ".damaged-");
    REQUIRE(name != std::string::npos);
    CHECK(testing::read_file(warnings.substr(name, warnings.find('\'', name) - name)) == damaged);
    CHECK(contents().records.size() == 2);
    CHECK(warnings_of(as_default()).empty());
  }
}

TEST_CASE_FIXTURE(CacheFile, "a named file and a newer format stay untouched, and the warning gives the cure") {
  std::string bytes = testing::read_file(path);
  testing::write_file(path, bytes.substr(0, bytes.size() / 2));
  CHECK(contains(warnings_of({.database = path}), "move it away"));
  CHECK(testing::read_file(path) == bytes.substr(0, bytes.size() / 2));

  bytes.at(63) = 2;  // the user_version
  testing::write_file(path, bytes);
  CHECK(contains(warnings_of(as_default()), "upgrade, or name another file"));
  CHECK(testing::read_file(path) == bytes);
  CHECK(folder.file_count() == 1);
}

TEST_CASE_FIXTURE(CacheFile, "a database whose folder is deleted under a running program is begun again") {
  Process process({.database = path});
  CHECK(process.run().origin == TUNED_ORIGIN_DATABASE);
  std::filesystem::remove_all(folder.path());
  CHECK(stderr_of([&] { process.run(9 * kSize); }).empty());
  CHECK(contents().records.size() == 1);
}

TEST_CASE_FIXTURE(CacheFile, "a default database that others can write is not used") {
  const std::string bytes = testing::read_file(path);
  const auto check_unused = [&](std::string_view cause) {
    const std::string warnings = stderr_of([&] { CHECK(Process(as_default()).run().origin == TUNED_ORIGIN_TUNED); });
    CHECK(std::ranges::count(warnings, '\n') == 1);
    CHECK(contains(warnings, cause));
    CHECK(testing::read_file(path) == bytes);
    CHECK(Process({.database = path}).run().origin == TUNED_ORIGIN_DATABASE);
  };
  chmod(path.c_str(), 0666);
  check_unused("anyone may write it");
  chmod(path.c_str(), 0644);
  if (chown(path.c_str(), geteuid() + 1, getegid()) == 0) check_unused("another user");  // only root can
}

TEST_CASE_FIXTURE(CacheFile, "a forked child's misses are stored though it runs no exit handler") {
  Process process({.database = path, .mode = Mode::lookup});
  if (fork() == 0) {
    for (int size = 1; size <= 10; ++size) process.doubles(process.call(size));
    _exit(0);
  }
  wait(nullptr);
  const std::vector<cache::Miss> misses = contents().misses;
  CHECK(std::ranges::count(misses, 1, &cache::Miss::calls) == 10);
}

}  // namespace
}  // namespace tuned::internal::fake
