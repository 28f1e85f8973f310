#pragma once

#include <stdexcept>

namespace tuned::cache {

/// A fault of a database. Its message names the file and the cause.
class DatabaseError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

}  // namespace tuned::cache
