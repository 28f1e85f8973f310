#pragma once

#include <array>
#include <csignal>
#include <string>

namespace tuned::testing {

/// While it lives, a signal that ends the process first writes a text to stderr. One at a time.
/// That names the case behind a crash, a sanitizer's report, or a hang that `timeout` ends.
class LastWords {
 public:
  explicit LastWords(std::string text);
  LastWords(const LastWords&) = delete;
  LastWords& operator=(const LastWords&) = delete;
  ~LastWords();

 private:
  static constexpr std::array kSignals{SIGABRT, SIGBUS, SIGFPE, SIGILL, SIGINT, SIGSEGV, SIGTERM};

  static void speak(int signal, siginfo_t* details, void* context);
  void restore_handlers() const;

  std::string text_;
  std::array<struct sigaction, kSignals.size()> earlier_{};
};

}  // namespace tuned::testing
