// SQLite's handles, owned. Faults are thrown as DatabaseError with the cause alone; Connection adds the file.
#pragma once

#include <array>
#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

struct sqlite3;
struct sqlite3_stmt;

namespace tuned::cache {

/// An open database that trusts nothing in its file: no view, trigger or function of the schema ever runs.
class Sqlite {
 public:
  Sqlite(const std::string& path, bool writable);

  /// Bounds each wait for another process's lock.
  void set_patience_ms(int patience_ms);

  /// Runs statements that take no values.
  void execute(const std::string& sql);
  /// Ends the open transaction, unless a fault has ended it already.
  void roll_back() noexcept;

  /// These two read the file without a lock or a recovery, through SQLite's own descriptor: closing any other one
  /// would drop the locks of the whole process. A database in memory has no bytes, and a shorter file no start.
  [[nodiscard]] std::int64_t file_bytes() const;
  [[nodiscard]] std::string file_start(int bytes) const;

 private:
  friend class Statement;
  struct Close {
    void operator()(sqlite3* handle) const noexcept;
  };

  void check(int status) const;

  std::unique_ptr<sqlite3, Close> handle_;
};

/// Bytes that are bound as a blob rather than as text.
struct Blob {
  std::string_view bytes;
};

/// A prepared statement. Its values are bound, and the columns of a row are read, from left to right.
class Statement {
 public:
  Statement(Sqlite& sqlite, std::string_view sql);

  template <class... Values>
  Statement& bind(const Values&... values) {
    (bind_next(values), ...);
    return *this;
  }

  /// Moves to the next row. After the last one the statement is ready for new values.
  bool next_row();
  /// For a statement that gives no rows.
  void run() { next_row(); }
  /// Skips the remaining rows, and is ready for new values.
  void reset();

  std::int64_t integer();
  std::optional<double> real();
  /// Text or a blob.
  std::string text();

 private:
  struct Finalize {
    void operator()(sqlite3_stmt* statement) const noexcept;
  };

  void bind_next(std::int64_t value);
  void bind_next(const std::optional<double>& value);
  void bind_next(std::string_view value);
  void bind_next(Blob value);
  void bind_next(const std::array<std::int64_t, 4>& values) {
    for (const std::int64_t value : values) bind_next(value);
  }

  Sqlite* sqlite_;
  std::unique_ptr<sqlite3_stmt, Finalize> statement_;
  int bound_ = 0;
  int column_ = 0;
};

}  // namespace tuned::cache
