#include "show/output.hpp"

#include <fmt/core.h>

#include <sys/ioctl.h>
#include <unistd.h>
#include <algorithm>
#include <cerrno>
#include <climits>
#include <cmath>
#include <cstdio>
#include <numeric>
#include <system_error>
#include <tuple>

#include "base/text.hpp"

namespace tuned::internal::tuner {

namespace {

/// Indented, and broken after a space or a comma where there is one.
void print_wrapped(std::string_view text, std::size_t room) {
  constexpr std::string_view kIndent = "    ";
  const std::size_t most = std::max(room, 2 * kIndent.size()) - kIndent.size();
  while (!text.empty()) {
    const std::size_t gap = text.find_last_of(" ,", most - 1);
    const std::size_t length =
        text.size() <= most || gap == std::string_view::npos ? std::min(most, text.size()) : gap + 1;
    print(fmt::format("{}{}", kIndent, trim(text.substr(0, length))));
    text.remove_prefix(length);
  }
}

}  // namespace

std::optional<std::size_t> terminal_columns(int descriptor) {
  if (isatty(descriptor) == 0) return std::nullopt;
  winsize size{};
  return ioctl(descriptor, TIOCGWINSZ, &size) == 0 && size.ws_col != 0 ? size.ws_col : 80;
}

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

Json or_null(std::optional<double> number) { return number ? Json(*number) : nullptr; }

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

std::vector<std::size_t> Table::widths_within(std::size_t room) const {
  std::vector<std::size_t> order(columns_.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {}, [&](std::size_t index) {
    return std::tuple(columns_[index].is_subject, columns_[index].is_number,
                      -static_cast<std::int64_t>(widths_[index]));
  });
  std::vector<std::size_t> widths = widths_;
  const auto with_gap = [](std::size_t sum, std::size_t width) { return sum + (width != 0 ? width + 2 : 0); };
  for (const std::size_t index : order) {
    if (std::accumulate(widths.begin(), widths.end(), std::size_t{0}, with_gap) > room + 2) widths[index] = 0;
  }
  return widths;
}

void Table::print() const {
  if (is_empty()) return;
  const std::size_t room = terminal_columns(STDOUT_FILENO).value_or(INT_MAX);
  const std::vector<std::size_t> widths = widths_within(room);
  for (const auto& cells : rows_) {
    std::string line;
    std::string below;
    for (std::size_t index = 0; index < columns_.size(); ++index) {
      if (widths[index] != 0) {
        const std::string padding(widths[index] - cells[index].size(), ' ');
        line += (columns_[index].is_number ? padding + cells[index] : cells[index] + padding) + "  ";
      } else if (&cells != rows_.data() && !cells[index].empty()) {
        append_item(below, fmt::format("{}: {}", columns_[index].title, cells[index]), "; ");
      }
    }
    tuner::print(line.substr(0, line.find_last_not_of(' ') + 1));
    print_wrapped(below, room);
  }
}

}  // namespace tuned::internal::tuner
