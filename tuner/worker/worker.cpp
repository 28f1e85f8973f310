#include "worker/worker.hpp"

#include <fcntl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cerrno>
#include <csignal>
#include <cstring>
#include <system_error>

#include "base/error.hpp"
#include "core/problem_text.hpp"
#include "store/records.hpp"
#include "workload/workload.hpp"

namespace tuned::internal::tuner {
namespace {

/// More than this in one search speak of the device, not of the candidates.
constexpr std::size_t kMostBroken = 16;
/// One announcement covers up to 32 runs, and an estimate may be far off.
constexpr double kSecondsPerEstimatedUs = 100e-6;

/// Other threads may hold any lock, so only system calls are made before the exec.
[[noreturn]] void become_child(int socket, pid_t parent, char* const* arguments) {
  prctl(PR_SET_PDEATHSIG, SIGKILL);
  // dup2 onto itself would leave the socket to be closed by the exec.
  dup2(fcntl(socket, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), STDIN_FILENO);
  dup2(open("/dev/null", O_WRONLY | O_CLOEXEC), STDOUT_FILENO);
  if (getppid() == parent) execv(arguments[0], arguments);
  _exit(EXIT_FAILURE);
}

cache::Candidate candidate_of(const Words& words) {
  const std::string& time_us = words.at(2);
  return {words.at(1), time_us.empty() ? std::nullopt : std::optional(std::stod(time_us)), words.at(3), words.at(4)};
}

}  // namespace

Worker::Worker(Words command, DeviceInfo device, double patience_s)
    : command_(std::move(command)), device_(std::move(device)), patience_s_(patience_s) {}

Worker::~Worker() {
  if (channel_) stop();
}

Calibration Worker::calibrate(const Problem& problem, const CalibrateOptions& options) {
  CalibrateOptions learned = options;
  while (learned.broken.size() <= kMostBroken) {
    if (auto calibration = attempt(problem, learned)) return std::move(*calibration);
  }
  const auto& [variant, reason] = *learned.broken.begin();
  fail(ErrorCode::internal_error, "over {} candidates failed, such as {}: {}", kMostBroken, variant, reason);
}

void Worker::send_job(const Problem& problem, const CalibrateOptions& options) {
  if (!channel_) start();
  for (const auto& [variant, reason] : options.broken) channel_->send({"broken", variant, reason});
  channel_->send(
      {"job", workload_json(WorkloadEntry{problem}), options.force ? "1" : "0", options.exhaustive ? "1" : "0"});
}

std::optional<Calibration> Worker::attempt(const Problem& problem, CalibrateOptions& options) {
  send_job(problem, options);
  Calibration result;
  result.record.device = device_key(device_);
  result.record.traits = device_traits(device_);
  result.record.problem = problem_key(problem);
  std::string running;
  double limit_s = 0;
  const auto blame = [&](const std::string& reason) {
    if (running.empty()) fail(ErrorCode::internal_error, "the search failed between candidates: {}", reason);
    options.broken[running] = reason;
    return std::nullopt;
  };
  while (running.empty() || channel_->wait(limit_s)) {
    const std::optional<Words> line = channel_->receive();
    if (!line) return blame(stop());
    const Words& words = *line;
    if (words.at(0) == "run") {
      running = words.at(1);
      limit_s = patience_s_ + kSecondsPerEstimatedUs * std::stod(words.at(2));
      if (options.on_candidate) options.on_candidate(running);
    } else if (words[0] == "rest") {
      running.clear();
    } else if (words[0] == "candidate") {
      result.record.candidates.push_back(candidate_of(words));
    } else if (words[0] == "done") {
      result.searched = words.at(1) == "1";
      result.record.complete = words.at(2) == "1";
      return result;
    } else {
      const auto code = static_cast<ErrorCode>(std::stoi(words.at(1)));
      if (code == ErrorCode::device_error) stop();  // its context is beyond repair
      if (code != ErrorCode::device_error || running.empty()) throw Error(code, words.at(2));
      return blame(words.at(2));
    }
  }
  stop();
  return blame(fmt::format("it did not end within {:.0f} s", limit_s));
}

void Worker::start() {
  std::vector<char*> arguments;
  for (std::string& word : command_) arguments.push_back(word.data());
  arguments.push_back(nullptr);
  std::array<int, 2> ends{};
  if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends.data()) != 0) {
    throw std::system_error(errno, std::generic_category(), "cannot connect to a worker");
  }
  const Channel theirs(ends[1]);
  channel_.emplace(ends[0]);
  const pid_t parent = getpid();
  child_ = fork();
  if (child_ == 0) become_child(ends[1], parent, arguments.data());
  if (child_ > 0) return;
  const int cause = errno;
  channel_.reset();
  throw std::system_error(cause, std::generic_category(), "cannot start a worker");
}

// Whatever the child has reported is committed, so it has nothing to finish.
std::string Worker::stop() {
  kill(child_, SIGKILL);
  channel_.reset();
  int status = 0;
  waitpid(child_, &status, 0);
  if (WIFSIGNALED(status)) return fmt::format("its process died ({})", strsignal(WTERMSIG(status)));
  return fmt::format("its process ended with status {}", WEXITSTATUS(status));
}

}  // namespace tuned::internal::tuner
