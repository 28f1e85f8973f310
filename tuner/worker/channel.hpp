// What `tuner` and its worker say to each other: lines of words, with tabs between them.
//
//   to the worker:   broken VARIANT REASON ...   job WORKLOAD FORCE EXHAUSTIVE
//   from it:         run VARIANT ESTIMATE_US   rest   ...   candidate VARIANT TIME_US NOTE FINGERPRINT ...
//   and in the end:  done SEARCHED COMPLETE, or error CODE MESSAGE
#pragma once

#include <optional>
#include <string>
#include <vector>

namespace tuned::internal::tuner {

using Words = std::vector<std::string>;

/// One end of a socket, which it closes.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// Tabs and line ends in a word become spaces. If the other end is gone, the next `receive` tells.
  void send(const Words& words) const;
  /// Whether `receive` would return at once, after waiting up to `limit_s` for that.
  [[nodiscard]] bool wait(double limit_s) const;
  /// Nothing once the other end is gone.
  std::optional<Words> receive();

 private:
  int socket_;
  std::string received_;
};

}  // namespace tuned::internal::tuner
