#pragma once

#include <cstdint>
#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include <string_view>
#include <vector>
#include "workload/json.hpp"

namespace tuned::internal::tuner {

/// The width of the terminal that a file descriptor writes to; nothing if it is none.
std::optional<std::size_t> terminal_columns(int descriptor);

/// Writes a line of results to stdout, and throws if it cannot.
void print(std::string_view line);
/// Writes a message to stderr.
void report(std::string_view message);

/// Without control characters, so that text from a file cannot steer the terminal.
std::string printable(std::string_view text);
/// "12.5 us", "3.20 ms".
std::string format_time(double time_us);
/// With three digits that matter, or all of those before the point.
std::string format_number(double number);
/// "miss" gives "misses".
std::string plural(std::string_view noun);
/// "1 record", "2 records".
std::string counted(std::int64_t count, std::string_view noun);
/// `null` for nothing.
Json or_null(std::optional<double> number);

/// Columns that are as wide as their widest cell. Those that a terminal has no room for go below their rows.
class Table {
 public:
  struct Column {
    std::string title;
    bool is_number = false;
    bool is_subject = false;  ///< it names the row, and so is the last to go below
  };

  explicit Table(std::vector<Column> columns);

  /// A cell for each column.
  void add(std::vector<std::string> cells);
  [[nodiscard]] bool is_empty() const { return rows_.size() == 1; }
  /// Leaves out the columns whose cells are all empty.
  void print() const;

 private:
  /// Takes columns out of `widths`, the widest texts first, until the rest fit.
  [[nodiscard]] std::vector<std::size_t> widths_within(std::size_t room) const;

  std::vector<Column> columns_;
  std::vector<std::size_t> widths_;
  std::vector<std::vector<std::string>> rows_;
};

}  // namespace tuned::internal::tuner
