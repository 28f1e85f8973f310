#include "show/output.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cerrno>
#include <cmath>
#include <cstdio>
#include <system_error>

#include "base/text.hpp"

namespace tuned::internal::tuner {

void print(std::string_view line) {
  if (std::fputs(fmt::format("{}\n", line).c_str(), stdout) < 0 || std::fflush(stdout) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot write the results");
  }
}

void report(std::string_view message) {
  std::string text;
  for (const std::string_view line : split(message, '\n')) text += printable(line) + "\n";
  std::fprintf(stderr, "tuner: %s", text.c_str());
}

std::string printable(std::string_view text) {
  std::string result(text);
  std::ranges::replace_if(result, [](unsigned char letter) { return letter < ' ' || letter == 0x7f; }, ' ');
  return result;
}

std::string format_time(double time_us) {
  if (time_us >= 1e6) return format_number(time_us / 1e6) + " s";
  if (time_us >= 1e3) return format_number(time_us / 1e3) + " ms";
  return format_number(time_us) + " us";
}

std::string format_number(double number) {
  const int decimals = number > 0 ? 2 - static_cast<int>(std::floor(std::log10(number))) : 0;
  return fmt::format("{:.{}f}", number, std::clamp(decimals, 0, 6));
}

std::string plural(std::string_view noun) { return fmt::format("{}{}", noun, noun.ends_with('s') ? "es" : "s"); }

std::string counted(std::int64_t count, std::string_view noun) {
  return fmt::format("{} {}", count, count == 1 ? std::string(noun) : plural(noun));
}

std::string json_number(std::optional<double> number) { return number ? fmt::format("{}", *number) : "null"; }

Table::Table(std::vector<Column> columns) : columns_(std::move(columns)), widths_(columns_.size()), rows_(1) {
  for (const Column& column : columns_) rows_.front().push_back(column.title);
}

void Table::add(std::vector<std::string> cells) {
  for (std::size_t index = 0; index < columns_.size(); ++index) {
    std::string& cell = cells.at(index);
    cell = printable(cell);
    if (!cell.empty()) widths_[index] = std::max({widths_[index], cell.size(), columns_[index].title.size()});
  }
  rows_.push_back(std::move(cells));
}

void Table::print() const {
  if (is_empty()) return;
  for (const auto& cells : rows_) {
    std::string line;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (widths_[index] == 0) continue;
      const std::string padding(widths_[index] - cells[index].size(), ' ');
      line += (columns_[index].is_number ? padding + cells[index] : cells[index] + padding) + "  ";
    }
    tuner::print(line.substr(0, line.find_last_not_of(' ') + 1));
  }
}

}  // namespace tuned::internal::tuner
