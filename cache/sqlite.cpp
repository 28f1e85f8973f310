#include "cache/sqlite.hpp"

#include <fmt/core.h>
#include <sqlite3.h>

#include <system_error>

#include "cache/error.hpp"

namespace tuned::cache {
namespace {

constexpr int kMostValueBytes = 64 << 20;
constexpr int kOldestVersion = 3'031'000;  // the first that can distrust a schema

std::string cause_of(sqlite3* handle, int status) {
  const char* message = sqlite3_errmsg(handle);
  switch (status) {
    case SQLITE_READONLY_DIRECTORY: return "its folder is not writable";
    case SQLITE_READONLY_DBMOVED: return "it was deleted or replaced while it was open";
    case SQLITE_READONLY_ROLLBACK: return "a write to it was interrupted; open it writable once, to recover it";
    default: break;
  }
  switch (status & 0xff) {
    case SQLITE_BUSY: return "another process has kept it locked for too long";
    case SQLITE_READONLY: return "it is not writable";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB: return fmt::format("it is damaged ({})", message);
    case SQLITE_CANTOPEN:
    case SQLITE_IOERR:
      if (const int code = sqlite3_system_errno(handle)) {
        return fmt::format("{} ({})", message, std::generic_category().message(code));
      }
      return message;
    default: return message;
  }
}

/// Null for a database in memory.
sqlite3_file* file_of(sqlite3* handle) {
  sqlite3_file* file = nullptr;
  sqlite3_file_control(handle, "main", SQLITE_FCNTL_FILE_POINTER, static_cast<void*>(&file));
  return file != nullptr && file->pMethods != nullptr ? file : nullptr;
}

/// Some network file systems have none.
bool has_locks(sqlite3* handle) {
  sqlite3_file* file = file_of(handle);
  int is_reserved = 0;
  return file == nullptr || file->pMethods->xCheckReservedLock(file, &is_reserved) == SQLITE_OK;
}

/// SQLite would bind a null pointer as NULL.
const char* data_of(std::string_view bytes) { return bytes.empty() ? "" : bytes.data(); }

}  // namespace

void Sqlite::Close::operator()(sqlite3* handle) const noexcept { sqlite3_close_v2(handle); }

Sqlite::Sqlite(const std::string& path, bool writable) {
  if (sqlite3_libversion_number() < kOldestVersion) {
    throw DatabaseError(fmt::format("SQLite 3.31 or later is needed, and this is {}", sqlite3_libversion()));
  }
  const int access = writable ? SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE : SQLITE_OPEN_READONLY;
  sqlite3* handle = nullptr;
  const auto open = [&](const char* layer) {
    const int status = sqlite3_open_v2(path.c_str(), &handle, access | SQLITE_OPEN_PRIVATECACHE, layer);
    handle_.reset(handle);
    check(status);
  };
  open(nullptr);
  if (!has_locks(handle)) {
    if (writable) throw DatabaseError("its file system has no locks, so it can only be read there");
    open("unix-none");  // which still refuses a file with a journal
  }

  sqlite3_extended_result_codes(handle, 1);
  sqlite3_limit(handle, SQLITE_LIMIT_LENGTH, kMostValueBytes);
  check(sqlite3_db_config(handle, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr));
  for (const int feature : {SQLITE_DBCONFIG_TRUSTED_SCHEMA, SQLITE_DBCONFIG_ENABLE_VIEW, SQLITE_DBCONFIG_ENABLE_TRIGGER,
                            SQLITE_DBCONFIG_DQS_DML}) {
    check(sqlite3_db_config(handle, feature, 0, nullptr));
  }
}

void Sqlite::set_patience_ms(int patience_ms) { sqlite3_busy_timeout(handle_.get(), patience_ms); }

void Sqlite::execute(const std::string& sql) {
  check(sqlite3_exec(handle_.get(), sql.c_str(), nullptr, nullptr, nullptr));
}

void Sqlite::roll_back() noexcept {
  if (sqlite3_get_autocommit(handle_.get()) == 0) sqlite3_exec(handle_.get(), "ROLLBACK", nullptr, nullptr, nullptr);
}

std::int64_t Sqlite::file_bytes() const {
  sqlite3_file* file = file_of(handle_.get());
  sqlite3_int64 bytes = 0;
  if (file != nullptr && file->pMethods->xFileSize(file, &bytes) != SQLITE_OK) {
    throw DatabaseError("its size cannot be read");
  }
  return bytes;
}

std::string Sqlite::file_start(int bytes) const {
  sqlite3_file* file = file_of(handle_.get());
  if (file == nullptr) return {};
  std::string start(static_cast<std::size_t>(bytes), '\0');
  const int status = file->pMethods->xRead(file, start.data(), bytes, 0);
  if (status == SQLITE_IOERR_SHORT_READ) return {};
  if (status != SQLITE_OK) throw DatabaseError(sqlite3_errstr(status));
  return start;
}

void Sqlite::check(int status) const {
  using Reach = DatabaseError::Reach;
  if (status == SQLITE_OK) return;
  const int primary = status & 0xff;
  const Reach lasting = primary == SQLITE_CORRUPT || primary == SQLITE_NOTADB ? Reach::damage : Reach::file;
  throw DatabaseError(cause_of(handle_.get(), status), primary == SQLITE_BUSY ? Reach::moment : lasting);
}

void Statement::Finalize::operator()(sqlite3_stmt* statement) const noexcept { sqlite3_finalize(statement); }

Statement::Statement(Sqlite& sqlite, std::string_view sql) : sqlite_(&sqlite) {
  sqlite3_stmt* statement = nullptr;
  sqlite.check(sqlite3_prepare_v2(sqlite.handle_.get(), sql.data(), static_cast<int>(sql.size()), &statement, nullptr));
  statement_.reset(statement);
}

bool Statement::next_row() {
  column_ = 0;
  const int status = sqlite3_step(statement_.get());
  if (status == SQLITE_ROW) return true;
  if (status != SQLITE_DONE) sqlite_->check(status);
  reset();
  return false;
}

void Statement::reset() {
  sqlite3_reset(statement_.get());
  bound_ = 0;
}

std::int64_t Statement::integer() { return sqlite3_column_int64(statement_.get(), column_++); }

std::optional<double> Statement::real() {
  const int column = column_++;
  if (sqlite3_column_type(statement_.get(), column) == SQLITE_NULL) return std::nullopt;
  return sqlite3_column_double(statement_.get(), column);
}

std::string Statement::text() {
  const int column = column_++;
  const auto* bytes = static_cast<const char*>(sqlite3_column_blob(statement_.get(), column));
  if (bytes == nullptr) return {};
  return {bytes, static_cast<std::size_t>(sqlite3_column_bytes(statement_.get(), column))};
}

void Statement::bind_next(std::int64_t value) { sqlite_->check(sqlite3_bind_int64(statement_.get(), ++bound_, value)); }

void Statement::bind_next(const std::optional<double>& value) {
  ++bound_;
  sqlite_->check(value ? sqlite3_bind_double(statement_.get(), bound_, *value)
                       : sqlite3_bind_null(statement_.get(), bound_));
}

void Statement::bind_next(std::string_view value) {
  sqlite_->check(
      sqlite3_bind_text64(statement_.get(), ++bound_, data_of(value), value.size(), SQLITE_TRANSIENT, SQLITE_UTF8));
}

void Statement::bind_next(Blob value) {
  sqlite_->check(
      sqlite3_bind_blob64(statement_.get(), ++bound_, data_of(value.bytes), value.bytes.size(), SQLITE_TRANSIENT));
}

}  // namespace tuned::cache
