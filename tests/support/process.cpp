#include "support/process.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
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

TemporaryFolder::TemporaryFolder() : path_(std::filesystem::temp_directory_path() / "tuned-XXXXXX") {
  if (mkdtemp(path_.data()) == nullptr) fail(ErrorCode::internal_error, "cannot make {}", path_);
}

TemporaryFolder::~TemporaryFolder() {
  std::error_code ignored;
  std::filesystem::remove_all(path_, ignored);
}

std::string read_file(const std::string& path) {
  std::ifstream file(path, std::ios::binary);
  if (!file) fail(ErrorCode::internal_error, "cannot read {}", path);
  return {std::istreambuf_iterator<char>(file), {}};
}

void write_file(const std::string& path, std::string_view text) {
  if (!(std::ofstream(path, std::ios::binary) << text)) fail(ErrorCode::internal_error, "cannot write {}", path);
}

}  // namespace tuned::testing
