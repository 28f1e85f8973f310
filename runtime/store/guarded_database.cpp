#include "store/guarded_database.hpp"

#include <cmath>
#include <utility>

#include "base/error.hpp"
#include "base/path.hpp"

namespace tuned::internal {

using cache::Database;
using cache::DatabaseError;

GuardedDatabase::GuardedDatabase(const std::string& path, tuned_origin origin, LogSink log, Clock clock, bool vital)
    : path_(anchored(path)), origin_(origin), log_(std::move(log)), clock_(std::move(clock)), vital_(vital) {}

void GuardedDatabase::read(const std::function<void(const Database&)>& work) {
  try {
    if (const Database* database = open_to_read()) work(*database);
  } catch (const DatabaseError& error) {
    if (vital_) {
      const bool is_shipped = origin_ == TUNED_ORIGIN_SHIPPED;
      fail(ErrorCode::database_error, "{}{}", is_shipped ? "strict mode needs every shipped database: " : "",
           error.what());
    }
    note(error, true);
  }
}

void GuardedDatabase::write(const std::function<void(Database&)>& work) {
  try {
    work(open_to_write());
  } catch (const DatabaseError& error) {
    if (vital_) throw Error(ErrorCode::database_error, error.what());
    note(error, false);
  }
}

bool GuardedDatabase::try_write(const std::function<void(Database&)>& work) {
  try {
    work(open_to_write());
    return true;
  } catch (const DatabaseError&) {
    return false;
  }
}

std::optional<std::string> GuardedDatabase::write_fault() {
  const std::scoped_lock lock(mutex_);
  return holds(write_fault_) ? std::optional(write_fault_.what) : std::nullopt;
}

Database* GuardedDatabase::open_to_read() {
  const std::scoped_lock lock(mutex_);
  if (holds(read_fault_)) return nullptr;
  if (database_) return database_.get();
  if (origin_ != TUNED_ORIGIN_SHIPPED) {
    if (path_ == Database::kInMemory || access(path_.c_str(), F_OK) != 0) return nullptr;
    if (access(path_.c_str(), W_OK) == 0) {
      database_ = std::make_unique<Database>(path_, Database::Access::writable);
      return database_.get();
    }
    write_fault_ = {fmt::format("{} is read-only", path_), HUGE_VAL};
  }
  database_ = std::make_unique<Database>(path_, Database::Access::read_only);
  return database_.get();
}

Database& GuardedDatabase::open_to_write() {
  const std::scoped_lock lock(mutex_);
  if (holds(write_fault_)) throw DatabaseError(write_fault_.what, DatabaseError::Reach::moment);
  if (!database_) database_ = std::make_unique<Database>(path_, Database::Access::writable);
  return *database_;
}

void GuardedDatabase::note(const DatabaseError& error, bool of_reading) {
  using Reach = DatabaseError::Reach;
  const std::scoped_lock lock(mutex_);
  const Fault fault{error.what(), error.reach() == Reach::moment ? clock_() + kPauseS : HUGE_VAL};
  if (of_reading && error.reach() != Reach::row) read_fault_ = fault;
  if (!holds(write_fault_)) write_fault_ = fault;
  if (std::exchange(warned_, true)) return;
  warn(log_, fmt::format("{}; {}", fault.what,
                         origin_ == TUNED_ORIGIN_SHIPPED ? "going on without it" : "going on in memory"));
}

}  // namespace tuned::internal
