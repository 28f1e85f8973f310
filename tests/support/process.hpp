#pragma once

#include <sys/types.h>

#include <optional>
#include <string>
#include <vector>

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

/// A new folder, which goes with all that it holds.
class TemporaryFolder {
 public:
  TemporaryFolder();
  TemporaryFolder(const TemporaryFolder&) = delete;
  TemporaryFolder& operator=(const TemporaryFolder&) = delete;
  ~TemporaryFolder();

  [[nodiscard]] std::string operator/(std::string_view name) const { return path_ + "/" + std::string(name); }

 private:
  std::string path_;
};

/// Throws if there is no such file.
std::string read_file(const std::string& path);
void write_file(const std::string& path, std::string_view text);

}  // namespace tuned::testing
