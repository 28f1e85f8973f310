#pragma once

#include <cstdint>
#include <stdexcept>
#include <string>

namespace tuned::cache {

/// A fault of a database. Its message names the file and the cause.
class DatabaseError : public std::runtime_error {
 public:
  enum class Reach : std::uint8_t {
    file,
    damage,  ///< the file holds no database of ours that any release could read
    row,     ///< the other rows can still be read
    moment,  ///< another process holds the lock
  };

  explicit DatabaseError(const std::string& message, Reach reach = Reach::file)
      : std::runtime_error(message), reach_(reach) {}

  [[nodiscard]] Reach reach() const { return reach_; }

 private:
  Reach reach_;
};

}  // namespace tuned::cache
