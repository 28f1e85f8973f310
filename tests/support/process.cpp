#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <iterator>

#include "base/error.hpp"

namespace tuned::testing {

using internal::fail;

Process::Process(std::vector<std::string> words, std::string log) : log_(std::move(log)) {
  std::vector<char*> arguments;
  arguments.reserve(words.size() + 1);
  for (std::string& word : words) arguments.push_back(word.data());
  arguments.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, log_.c_str(), O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDERR_FILENO, STDOUT_FILENO);
  const int error = posix_spawnp(&id_, arguments[0], &actions, nullptr, arguments.data(), environ);
  posix_spawn_file_actions_destroy(&actions);
  if (error != 0) fail(ErrorCode::internal_error, "cannot run {}", words[0]);
}

std::optional<std::string> Process::failure() const {
  int status = 0;
  if (waitpid(id_, &status, 0) == id_ && status == 0) return std::nullopt;
  return fmt::format("wait status {}\n{}", status, read_file(log_));
}

Process start_test_process(const std::string& test, const std::string& database, const std::string& log) {
  const std::string self = std::filesystem::read_symlink("/proc/self/exe");
  return {{"env", "TUNED_DB=" + database, self, "--no-skip", "--test-case=" + test}, log};
}

}  // namespace tuned::testing
