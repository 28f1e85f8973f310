#include "show/progress.hpp"

#include <fmt/core.h>
#include <unistd.h>

#include <cstdio>
#include <string>

#include "show/output.hpp"

namespace tuned::internal::tuner {
namespace {

constexpr std::size_t kBarColumns = 20;
constexpr const char* kEraseLine = "\r\033[K";

}  // namespace

ProgressBar::ProgressBar(std::size_t total) : total_(total), visible_(total != 0 && isatty(STDERR_FILENO) != 0) {}

void ProgressBar::show(std::string_view activity) const {
  if (!visible_) return;
  const std::string filled(kBarColumns * done_.load() / total_, '#');
  const std::string line =
      fmt::format("[{:.<{}}] {}/{} {}", filled, kBarColumns, done_.load(), total_, printable(activity));
  // A line that wrapped could not be erased.
  std::fputs((kEraseLine + line.substr(0, terminal_columns(STDERR_FILENO).value_or(1) - 1)).c_str(), stderr);
}

void ProgressBar::clear() const {
  if (visible_) std::fputs(kEraseLine, stderr);
}

}  // namespace tuned::internal::tuner
