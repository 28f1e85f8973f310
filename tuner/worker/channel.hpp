// What `tuner` and its worker say to each other, as JSON Lines. The key "is" tells which of these a line is:
//
//   to the worker:   job (problem, force, exhaustive, broken)
//   from it:         run (variant, estimate_us) and rest, in turns
//   and in the end:  done (searched, complete, candidates), or error (code, message)
#pragma once

#include <nlohmann/json.hpp>
#include <optional>
#include <string>
#include "workload/json.hpp"

namespace tuned::internal::tuner {

/// One end of a socket, which it closes.
class Channel {
 public:
  explicit Channel(int socket) : socket_(socket) {}
  Channel(const Channel&) = delete;
  Channel& operator=(const Channel&) = delete;
  ~Channel();

  /// If the other end is gone, the next `receive` tells.
  void send(const Json& message) const;
  /// Whether `receive` would return at once, after waiting up to `limit_s` for that.
  [[nodiscard]] bool wait(double limit_s) const;
  /// Nothing once the other end is gone.
  std::optional<Json> receive();

 private:
  int socket_;
  std::string received_;
};

}  // namespace tuned::internal::tuner
