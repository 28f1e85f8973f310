#include "show/atomic_file.hpp"

#include <fcntl.h>
#include <fmt/core.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cerrno>
#include <cstdio>
#include <cstdlib>
#include <system_error>

namespace tuned::internal::tuner {

AtomicFile::AtomicFile(std::string destination)
    : destination_(std::move(destination)), path_(destination_ + ".draft-XXXXXX") {
  struct stat status{};
  if (stat(destination_.c_str(), &status) == 0) {
    if (!S_ISREG(status.st_mode)) {
      throw std::runtime_error(fmt::format("cannot write '{}': it is not a regular file", destination_));
    }
    replaces_something_ = status.st_size > 0;
  }
  file_ = mkstemp(path_.data());
  check(file_ >= 0);
}

AtomicFile::~AtomicFile() {
  close(file_);
  if (!path_.empty()) unlink(path_.c_str());
}

void AtomicFile::write(std::string_view bytes) {
  while (!bytes.empty()) {
    const ssize_t written = ::write(file_, bytes.data(), bytes.size());
    check(written > 0);
    bytes.remove_prefix(static_cast<std::size_t>(written));
  }
}

void AtomicFile::publish() {
  // Others may read it as the user's mask allows, since a deployment runs as another user. Only its owner writes it.
  const mode_t mask = umask(0);
  umask(mask);
  check(fchmod(file_, 0644 & ~mask) == 0 && fsync(file_) == 0 && std::rename(path_.c_str(), destination_.c_str()) == 0);
  path_.clear();
}

void AtomicFile::check(bool succeeded) const {
  if (succeeded) return;
  const int cause = errno;
  throw std::system_error(cause, std::generic_category(), fmt::format("cannot write '{}'", destination_));
}

}  // namespace tuned::internal::tuner
