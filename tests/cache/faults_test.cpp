#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <functional>
#include <thread>

#include "samples.hpp"

namespace tuned::cache {
namespace {

using doctest::Contains;
using testing::read_file;
using testing::write_file;

/// A database with one record and two cubins.
struct Stored {
  Stored() { Database(path, kWritable).add(sample_record(), sample_cubins()); }

  testing::TemporaryFolder folder;
  std::string path = folder / "stored.db";
};

pid_t start_process(const std::function<bool()>& work) {
  const pid_t child = fork();
  if (child < 0) FAIL("cannot fork");  // to kill(), -1 means every process
  if (child != 0) return child;
  try {
    _exit(work() ? 0 : 1);
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    _exit(1);
  }
}

bool succeeded(pid_t child) {
  int status = 1;
  return waitpid(child, &status, 0) == child && status == 0;
}

std::string fault_of(const std::function<void()>& work) {
  try {
    work();
  } catch (const DatabaseError& error) {
    return error.what();
  }
  return "no fault";
}

TEST_CASE_FIXTURE(Stored, "a foreign, damaged or newer file is named and left as it is") {
  std::string bytes = read_file(path);
  const char* cause = "damaged";
  const auto change = [&](const char* sql, const char* expected) {
    Prompt(path).run(sql);
    cause = expected;
  };
  const auto replace = [&](const std::string& with, const char* expected) {
    write_file(path, with);
    cause = expected;
  };
  SUBCASE("text") { replace(std::string(5000, 'x'), "not an SQLite database"); }
  SUBCASE("one byte") { replace("\n", "not an SQLite database"); }
  SUBCASE("pages lost") { write_file(path, bytes.substr(0, 8192)); }
  SUBCASE("one byte lost") { write_file(path, bytes.substr(0, bytes.size() - 1)); }
  SUBCASE("a page overwritten") { write_file(path, bytes.replace(8192, 4096, 4096, 'x')); }
  SUBCASE("foreign") { change("PRAGMA application_id = 0", "not one of tuned's"); }
  SUBCASE("foreign, with a log") { change("PRAGMA application_id = 7; PRAGMA journal_mode = WAL", "not one of"); }
  SUBCASE("ours, with a log") { change("PRAGMA journal_mode = WAL", "write-ahead log"); }
  SUBCASE("newer") { change("PRAGMA user_version = 2", "newer release: it has format 2"); }
  SUBCASE("an endless view for a table") {
    change(
        "DROP TABLE cubins; CREATE VIEW cubins AS WITH RECURSIVE c(key) AS (SELECT 1 UNION ALL SELECT key FROM c) "
        "SELECT key, 1 AS checksum, 1 AS image FROM c",
        "no table 'cubins'");
  }

  bytes = read_file(path);
  for (const std::string& fault :
       {fault_of([&] { Database(path, kWritable).add_cubins({{{"new", "code"}}}); }),
        fault_of([&] { static_cast<void>(Database(path, kReadOnly).contents().records); })}) {
    CHECK(fault.c_str() == Contains(cause));
    CHECK(fault.c_str() == Contains(path.c_str()));
  }
  CHECK(read_file(path) == bytes);
  CHECK(folder.file_count() == 1);
}

TEST_CASE_FIXTURE(Stored, "what cannot be a database is refused, and no file appears") {
  write_file(folder / "empty", "");
  REQUIRE(mkfifo((folder / "pipe").c_str(), S_IRWXU) == 0);
  CHECK_THROWS_WITH(Database(folder / "empty", kReadOnly), Contains("it is empty"));
  CHECK_THROWS_WITH(Database(folder / "no/such.db", kReadOnly), Contains("No such file"));
  CHECK_THROWS_WITH(Database(folder / "pipe", kReadOnly), Contains("not a regular file"));
  CHECK_THROWS_WITH(Database(folder.path(), kWritable), Contains("a folder"));
  CHECK_THROWS_WITH(Database(folder / "new/", kWritable), Contains("a folder"));
  CHECK_THROWS_WITH(Database(path + "/inside.db", kWritable), Contains("Not a directory"));
  CHECK_THROWS_WITH(Database("", kWritable), Contains("the path is empty"));
  CHECK(folder.file_count() == 3);
}

TEST_CASE_FIXTURE(Stored, "a database in a folder that is not writable can be read") {
  chmod(folder.path().c_str(), 0555);
  chmod(path.c_str(), 0444);
  CHECK(succeeded(start_process([&] {
    constexpr uid_t kNobody = 65534;
    if (geteuid() == 0 && setuid(kNobody) != 0) return false;
    Database writable(path, kWritable);
    return Database(path, kReadOnly).contents().records.size() == 1 && writable.contents().records.size() == 1 &&
           fault_of([&] { writable.add(sample_record(1)); }).ends_with("not writable") &&
           fault_of([&] { Database(folder / "new.db", kWritable); }).ends_with("not writable (Permission denied)");
  })));
  chmod(folder.path().c_str(), S_IRWXU);
}

/// While it lives, SQLite's calls for locks fail with `kError`.
template <int kError>
class LocksFail {
 public:
  LocksFail() { layer_->xSetSystemCall(layer_, "fcntl", reinterpret_cast<sqlite3_syscall_ptr>(refuse)); }
  LocksFail(const LocksFail&) = delete;
  LocksFail& operator=(const LocksFail&) = delete;
  ~LocksFail() { layer_->xSetSystemCall(layer_, "fcntl", nullptr); }

 private:
  static int refuse() {
    errno = kError;
    return -1;
  }

  sqlite3_vfs* layer_ = sqlite3_vfs_find(nullptr);
};

TEST_CASE_TEMPLATE("without locks a file is read unless it has a journal, and never written", FileSystem,
                   LocksFail<ENOSYS>, LocksFail<ENOLCK>) {
  const Stored stored;
  const FileSystem without_locks;
  CHECK(Database(stored.path, kReadOnly).contents().records.size() == 1);
  CHECK(fault_of([&] { const Database database(stored.path, kWritable); }).c_str() == Contains("has no locks"));
  write_file(stored.path + "-journal", "of a writer on another machine");
  CHECK(fault_of([&] { const Database database(stored.path, kReadOnly); }).c_str() == Contains("interrupted"));
}

TEST_CASE_FIXTURE(Stored, "a damaged cubin reads as absent, and can be replaced") {
  SUBCASE("a bit flipped") { Prompt(path).run("UPDATE cubins SET image = x'00454c46fe' WHERE key = 'one'"); }
  SUBCASE("cut short") { Prompt(path).run("UPDATE cubins SET image = substr(image, 1, 4) WHERE key = 'one'"); }
  SUBCASE("another's, with its checksum") {
    Prompt(path).run("DELETE FROM cubins WHERE key = 'one'; UPDATE cubins SET key = 'one'");
  }
  Database database(path, kWritable);
  CHECK(!database.cubin("one"));
  database.add_cubins(sample_cubins());
  CHECK(database.cubin("one") == sample_cubins()[0].image);
}

TEST_CASE_FIXTURE(Stored, "a changed record fails its checksum") {
  SUBCASE("a variant") { Prompt(path).run("UPDATE candidates SET variant = 'limbs{tile=7}' WHERE place = 1"); }
  SUBCASE("its candidates") { Prompt(path).run("DELETE FROM candidates"); }
  SUBCASE("its copy of the winner") { Prompt(path).run("UPDATE records SET variant = 'limbs{tile=7}'"); }
  SUBCASE("its cubins") { Prompt(path).run("DELETE FROM needs"); }
  SUBCASE("its device") { Prompt(path).run("UPDATE devices SET processors = 1"); }
  CHECK_THROWS_WITH(static_cast<void>(Database(path, kReadOnly).contents().records), Contains("fails its checksum"));

  Database database(path, kWritable);
  Damage damage;
  CHECK(database.contents(&damage).records.empty());
  CHECK(damage.size() == 1);
  database.remove({}, damage);
  CHECK(database.contents() == Contents{});
}

TEST_CASE_FIXTURE(Stored, "triggers never run") {
  Prompt(path).run("CREATE TRIGGER wipe AFTER INSERT ON records BEGIN DELETE FROM cubins; END");
  Database database(path, kWritable);
  database.add(sample_record(1));
  CHECK(database.cubin("two") == "other code");
}

TEST_CASE_FIXTURE(Stored, "a file that changes under an open database is not written") {
  Database database(path, kWritable);
  SUBCASE("to a newer format") {
    Prompt(path).run("PRAGMA user_version = 2");
    CHECK_THROWS_WITH(database.add(sample_record(1)), Contains("newer release"));
  }
  SUBCASE("by deletion") {
    unlink(path.c_str());
    CHECK_THROWS_WITH(database.add(sample_record(1)), Contains("deleted or replaced"));
  }
}

TEST_CASE_FIXTURE(Stored, "the wait for another's write lock ends, and reading needs none") {
  Prompt other(path);
  other.run("BEGIN IMMEDIATE");
  Database database(path, kWritable, 20);
  CHECK(database.contents().records.size() == 1);
  CHECK_THROWS_WITH(database.add(sample_record(1)), Contains("locked"));
  other.run("COMMIT");
  database.add(sample_record(1));
  CHECK(database.contents().records.size() == 2);
}

TEST_CASE_FIXTURE(Stored, "a full disk stores neither record nor cubin, and loses nothing") {
  CHECK(succeeded(start_process([&] {
    const rlimit limit{100'000, 100'000};
    if (setrlimit(RLIMIT_FSIZE, &limit) != 0) return false;
    Database database(path, kWritable);
    const bool failed = fault_of([&] {
                          database.add(sample_record(1), {{{"big", std::string(200'000, 'x')}}});
                        }).starts_with("cannot write");
    database.add(sample_record(2));
    return failed;
  })));
  CHECK(Database(path, kReadOnly).contents().records == std::vector{sample_record(2), sample_record()});
}

TEST_CASE_FIXTURE(Stored, "a write that was cut off is never read, and a writer undoes it") {
  const Contents before = Database(path, kReadOnly).contents();
  CHECK(succeeded(start_process([&]() -> bool {
    Prompt prompt(path);
    prompt.run("PRAGMA cache_size = 1; BEGIN; DELETE FROM records; UPDATE cubins SET image = zeroblob(1000000)");
    _exit(0);
  })));
  REQUIRE(folder.file_count() == 2);
  CHECK_THROWS_WITH(Database(path, kReadOnly), Contains("a write to it was interrupted"));
  CHECK(Database(path, kWritable).contents() == before);
}

TEST_CASE_FIXTURE(Stored, "a writer that is killed leaves no record without its cubin") {
  const std::string image(50'000, 'x');
  for (int round = 1; round <= 12; ++round) {
    const pid_t child = start_process([&]() -> bool {
      Database database(path, kWritable);
      for (int m = 1000 * round;; ++m) database.add(sample_record(m), {{{std::to_string(m), image}}});
    });
    usleep(2500 * round);
    kill(child, SIGKILL);
    REQUIRE(!succeeded(child));
  }
  Database database(path, kWritable);
  database.add_cubins({{{"64", image}}});
  for (const Record& record : database.contents().records) {
    CHECK(database.cubin(std::to_string(record.problem.extents[0])) == image);
  }
}

constexpr int kPatienceMs = 60'000;  // for a machine that is busy with other work

TEST_CASE("many processes create one database and write to it") {
  const testing::TemporaryFolder folder;
  for (const std::string name : {"a/first.db", "b/second.db", "third.db"}) {
    std::array<pid_t, 32> children{};
    for (int index = 0; index < 32; ++index) {
      children.at(index) = start_process([&] {
        Database database(folder / name, kWritable, kPatienceMs);
        database.add(sample_record(100, index), sample_cubins());
        database.add(sample_record(index));
        return true;
      });
    }
    for (const pid_t child : children) CHECK(succeeded(child));
    const std::vector<Record> records = Database(folder / name, kReadOnly).contents().records;
    REQUIRE(records.size() == 64);
    CHECK(records[32] == sample_record(100, 31));
  }
}

TEST_CASE_FIXTURE(Stored, "children that are forked while threads write go on with the same database") {
  Database database(path, kWritable, kPatienceMs);
  std::atomic<int> next_m = 100;
  const auto write = [&] {
    for (int count = 0; count < 20; ++count) database.add(sample_record(next_m++));
  };
  std::array writers{std::thread(write), std::thread(write)};
  std::array<pid_t, 8> children{};
  for (int index = 0; index < 8; ++index) {
    children.at(index) = start_process([&] {
      database.add(sample_record(index));
      return database.cubin("one").has_value();
    });
  }
  for (std::thread& writer : writers) writer.join();
  for (const pid_t child : children) CHECK(succeeded(child));
  CHECK(database.contents().records.size() == 1 + 40 + 8);
}

}  // namespace
}  // namespace tuned::cache
