#pragma once

#include <string>
#include <string_view>

namespace tuned::internal::tuner {

/// A new, empty file beside a destination, which takes its place all at once or is removed.
class AtomicFile {
 public:
  /// Refuses a destination that exists and is no regular file.
  explicit AtomicFile(std::string destination);
  AtomicFile(const AtomicFile&) = delete;
  AtomicFile& operator=(const AtomicFile&) = delete;
  ~AtomicFile();

  [[nodiscard]] const std::string& path() const { return path_; }
  /// Whether the destination has any bytes to lose.
  [[nodiscard]] bool replaces_something() const { return replaces_something_; }

  void write(std::string_view bytes);
  void publish();

 private:
  void check(bool succeeded) const;

  std::string destination_;
  std::string path_;
  int file_ = -1;
  bool replaces_something_ = false;
};

}  // namespace tuned::internal::tuner
