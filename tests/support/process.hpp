#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>
#include "support/files.hpp"

namespace tuned::testing {

/// Another program, running beside this one.
class Process {
 public:
  /// The first word is the program's path. Its output goes to the file `log`. Throws if it cannot start.
  Process(std::vector<std::string> words, std::string log);

  /// Waits for its end. If it failed, what it wrote. Call it once.
  [[nodiscard]] std::optional<std::string> failure() const;

 private:
  std::string log_;
  pid_t id_ = 0;
};

/// Runs one skipped test of this program in a process of its own, with TUNED_DB set.
Process start_test_process(const std::string& test, const std::string& database, const std::string& log);

}  // namespace tuned::testing
