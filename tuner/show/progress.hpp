#pragma once

#include <atomic>
#include <cstddef>
#include <string_view>

namespace tuned::internal::tuner {

/// A bar on the last line of stderr, if that is a terminal. It leaves nothing behind. Thread-safe.
class ProgressBar {
 public:
  explicit ProgressBar(std::size_t total);
  ProgressBar(const ProgressBar&) = delete;
  ProgressBar& operator=(const ProgressBar&) = delete;
  ~ProgressBar() { clear(); }

  void show(std::string_view activity) const;
  void advance() { ++done_; }
  /// Frees the line for a message.
  void clear() const;

 private:
  std::size_t total_;
  std::atomic<std::size_t> done_ = 0;
  bool visible_;
};

}  // namespace tuned::internal::tuner
