#include "worker/channel.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <cerrno>

namespace tuned::internal::tuner {

Channel::~Channel() { close(socket_); }

void Channel::send(const Json& message) const {
  const std::string line = json_text(message) + '\n';
  for (std::string_view rest = line; !rest.empty();) {
    const ssize_t sent = ::send(socket_, rest.data(), rest.size(), MSG_NOSIGNAL);
    if (sent < 0 && errno != EINTR) return;
    rest.remove_prefix(std::max<ssize_t>(sent, 0));
  }
}

bool Channel::wait(double limit_s) const {
  // Counting short waits leaves out the time for which the whole job was suspended.
  constexpr int kStepMs = 100;
  if (received_.find('\n') != std::string::npos) return true;
  pollfd input{socket_, POLLIN, 0};
  for (int64_t waited_ms = 0; static_cast<double>(waited_ms) < 1e3 * limit_s; waited_ms += kStepMs) {
    if (poll(&input, 1, kStepMs) > 0) return true;
  }
  return false;
}

std::optional<Json> Channel::receive() {
  std::array<char, 4096> part{};
  while (received_.find('\n') == std::string::npos) {
    const ssize_t bytes = read(socket_, part.data(), part.size());
    if (bytes == 0 || (bytes < 0 && errno != EINTR)) return std::nullopt;
    received_.append(part.data(), std::max<ssize_t>(bytes, 0));
  }
  const std::string line = received_.substr(0, received_.find('\n'));
  received_.erase(0, line.size() + 1);
  return Json::parse(line);
}

}  // namespace tuned::internal::tuner
