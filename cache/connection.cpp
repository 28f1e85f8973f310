#include "cache/connection.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <climits>
#include <csignal>
#include <mutex>
#include <system_error>

#include "cache/database.hpp"
#include "cache/schema.hpp"

namespace tuned::cache {
namespace {

// Held for every use of SQLite, and across fork(): a child that inherited an open transaction would find the file
// locked for ever. It is registered at load time, so fork() takes it after the locks of those who call us.
constinit std::mutex sqlite_mutex;
[[maybe_unused]] const int kForkHandlers =
    pthread_atfork([] { sqlite_mutex.lock(); }, [] { sqlite_mutex.unlock(); }, [] { sqlite_mutex.unlock(); });

std::string system_cause() { return std::generic_category().message(errno); }

std::string absolute(const std::string& path) {
  if (path.empty()) throw DatabaseError("the path is empty");
  if (path.starts_with('/')) return path;
  std::array<char, PATH_MAX> folder{};
  if (getcwd(folder.data(), folder.size()) == nullptr) {
    throw DatabaseError(fmt::format("the current folder cannot be found ({})", system_cause()));
  }
  return fmt::format("{}/{}", folder.data(), path);
}

/// They are private, since whoever can write a database can run code in its readers.
void make_folders(const std::string& file) {
  for (std::size_t end = file.find('/', 1); end != std::string::npos; end = file.find('/', end + 1)) {
    const std::string folder = file.substr(0, end);
    if (access(folder.c_str(), F_OK) != 0 && mkdir(folder.c_str(), S_IRWXU) != 0 && errno != EEXIST) {
      const std::string cause = system_cause();
      throw DatabaseError(fmt::format("the folder '{}' cannot be made ({})", folder, cause));
    }
  }
}

/// Refuses what SQLite would wait on, such as a pipe, or would explain badly.
void prepare_place(const std::string& file, bool writable) {
  if (file.ends_with('/')) throw DatabaseError("the path names a folder, not a file");
  struct stat status{};
  if (stat(file.c_str(), &status) == 0) {
    if (S_ISDIR(status.st_mode)) throw DatabaseError("it is a folder, not a file");
    if (!S_ISREG(status.st_mode)) throw DatabaseError("it is not a regular file");
    return;
  }
  if (errno != ENOENT || !writable) throw DatabaseError(system_cause());
  make_folders(file);
  if (access(file.substr(0, file.rfind('/') + 1).c_str(), W_OK) != 0) {
    throw DatabaseError(fmt::format("its folder is not writable ({})", system_cause()));
  }
}

/// A write past the limit on a file's size then fails, where SIGXFSZ would have ended the host.
class FileSizeSignalHeld {
 public:
  FileSizeSignalHeld() {
    sigemptyset(&signal_);
    sigaddset(&signal_, SIGXFSZ);
    pthread_sigmask(SIG_BLOCK, &signal_, &before_);
  }
  FileSizeSignalHeld(const FileSizeSignalHeld&) = delete;
  FileSizeSignalHeld& operator=(const FileSizeSignalHeld&) = delete;
  ~FileSizeSignalHeld() {
    const timespec at_once{};
    if (sigismember(&before_, SIGXFSZ) == 0) sigtimedwait(&signal_, nullptr, &at_once);
    pthread_sigmask(SIG_SETMASK, &before_, nullptr);
  }

 private:
  sigset_t signal_{};
  sigset_t before_{};
};

void transact(Sqlite& sqlite, const char* begin, const Connection::Work& work) {
  sqlite.execute(begin);
  try {
    work(sqlite);
    sqlite.execute("COMMIT");
  } catch (...) {
    sqlite.roll_back();
    throw;
  }
}

// A transaction that reads and then writes would fail at once, without waiting, if another writer came in between.
constexpr const char* kBeginWrite = "BEGIN IMMEDIATE";
constexpr const char* kBeginRead = "BEGIN";

void create_if_empty(Sqlite& sqlite) {
  // The read undoes a first write that was interrupted, which leaves the file empty again.
  sqlite.execute("PRAGMA user_version");
  if (sqlite.file_bytes() != 0) return;
  transact(sqlite, kBeginWrite, [](Sqlite& locked) {
    if (locked.file_bytes() == 0) create_schema(locked);
  });
}

}  // namespace

Connection::Connection(std::string path, bool writable, int patience_ms)
    : path_(std::move(path)), writable_(writable), patience_ms_(patience_ms) {
  use("open", [](Sqlite&) {});
}

Connection::~Connection() {
  const std::scoped_lock lock(sqlite_mutex);
  sqlite_.reset();
}

void Connection::read(const Work& work) {
  use("read", [&](Sqlite& sqlite) {
    transact(sqlite, kBeginRead, [&](Sqlite& locked) {
      check_schema(locked);
      work(locked);
    });
  });
}

void Connection::write(const Work& work, std::optional<int> patience_ms) {
  use("write", [&](Sqlite& sqlite) {
    if (patience_ms) sqlite.set_patience_ms(*patience_ms);
    if (!writable_) throw DatabaseError("it was opened for reading only");
    // A call may be waiting. In a larger file, damage that the write itself meets still undoes it.
    constexpr std::int64_t kQuicklyCheckedBytes = 2 << 20;
    if (!pages_checked_ && sqlite.file_bytes() <= kQuicklyCheckedBytes) transact(sqlite, kBeginRead, check_pages);
    pages_checked_ = true;
    transact(sqlite, kBeginWrite, [&](Sqlite& locked) {
      check_schema(locked);
      work(locked);
    });
  });
}

void Connection::compact() {
  use("compact", [](Sqlite& sqlite) { sqlite.execute("VACUUM"); });
}

void Connection::use(std::string_view action, const Work& work) {
  const std::scoped_lock lock(sqlite_mutex);
  const FileSizeSignalHeld held;
  try {
    if (!sqlite_ || (!file_.empty() && opened_by_ != getpid())) open();
    sqlite_->set_patience_ms(patience_ms_);
    work(*sqlite_);
  } catch (const DatabaseError& cause) {
    throw DatabaseError(fmt::format("cannot {} the database '{}': {}", action, path_, cause.what()), cause.reach());
  }
}

void Connection::open() {
  sqlite_.reset();
  if (path_ != Database::kInMemory) {
    if (file_.empty()) file_ = absolute(path_);
    prepare_place(file_, writable_);
  }
  auto sqlite = std::make_unique<Sqlite>(file_.empty() ? path_ : file_, writable_);
  sqlite->set_patience_ms(patience_ms_);
  check_header(*sqlite);
  sqlite->execute("PRAGMA cell_size_check = ON; PRAGMA temp_store = MEMORY");
  if (writable_) create_if_empty(*sqlite);
  transact(*sqlite, kBeginRead, check_schema);
  sqlite_ = std::move(sqlite);
  opened_by_ = getpid();
}

}  // namespace tuned::cache
