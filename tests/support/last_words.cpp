#include "support/last_words.hpp"

#include <unistd.h>

#include <atomic>
#include <utility>

namespace tuned::testing {
namespace {

std::atomic<const LastWords*> current{nullptr};

}  // namespace

LastWords::LastWords(std::string text) : text_(std::move(text)) {
  current = this;
  struct sigaction action{};
  action.sa_sigaction = speak;
  action.sa_flags = SA_SIGINFO | SA_ONSTACK;
  for (std::size_t index = 0; index < kSignals.size(); ++index) sigaction(kSignals[index], &action, &earlier_[index]);
}

LastWords::~LastWords() {
  restore_handlers();
  current = nullptr;
}

void LastWords::restore_handlers() const {
  for (std::size_t index = 0; index < kSignals.size(); ++index) sigaction(kSignals[index], &earlier_[index], nullptr);
}

void LastWords::speak(int signal, siginfo_t* details, void* /*context*/) {
  if (const LastWords* words = current.exchange(nullptr)) {
    [[maybe_unused]] const ssize_t written = write(STDERR_FILENO, words->text_.data(), words->text_.size());
    words->restore_handlers();
  } else {
    std::signal(signal, SIG_DFL);
  }
  // A faulting instruction runs again, and shows the earlier handler its address. Any other signal is sent again.
  if (details->si_code <= 0 || signal == SIGINT) raise(signal);
}

}  // namespace tuned::testing
