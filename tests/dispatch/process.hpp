#pragma once

#include <doctest/doctest.h>
#include <unistd.h>

#include <cstdio>

#include "dispatch/dispatcher.hpp"
#include "fake_device.hpp"

namespace tuned::internal::fake {

/// The best variant takes 200 us.
inline constexpr int64_t kSize = 200'000;

/// As good as a process of its own: its device has a new id, so no kernel is loaded yet.
struct Process {
  explicit Process(Settings settings = {})
      : dispatcher(std::move(settings), [this] { return device.clock_s.load(); }) {}

  [[nodiscard]] Call call(int64_t size = kSize, std::string_view variant = {}) const {
    Call call;
    call.problem = operation.problem(size);
    call.variant = variant;
    return call;
  }

  /// Whether the call was queued, and gave the right result.
  bool doubles(Call call) {
    int64_t output = 0;
    const Arguments arguments{21, &output};
    call.arguments = &arguments;
    return dispatcher.run(device, call) && output == 42;
  }

  /// Runs a call, and says what served it.
  Choice run(const Call& call) {
    CHECK(doubles(call));
    return dispatcher.explain(device, call);
  }
  Choice run(int64_t size = kSize, std::string_view variant = {}) { return run(call(size, variant)); }
  Choice explain(int64_t size = kSize) { return dispatcher.explain(device, call(size)); }
  Calibration calibrate(int64_t size = kSize, const CalibrateOptions& options = {}) {
    return dispatcher.calibrate(device, operation.problem(size), options);
  }

  FakeOperation operation;
  FakeDevice device;
  Dispatcher dispatcher;
};

inline bool contains(std::string_view text, std::string_view part) { return text.find(part) != std::string_view::npos; }

/// Whether the work throws an error with this code, whose message holds this text.
inline bool fails(ErrorCode code, std::string_view text, const std::function<void()>& work) {
  try {
    work();
  } catch (const Error& error) {
    if (error.code() == code && contains(error.what(), text)) return true;
    MESSAGE("the error was: ", std::string(error.what()));
  }
  return false;
}

/// What the work writes to stderr.
inline std::string stderr_of(const std::function<void()>& work) {
  struct Redirection {
    std::FILE* file = std::tmpfile();
    int original = dup(STDERR_FILENO);
    ~Redirection() {
      dup2(original, STDERR_FILENO);
      close(original);
      std::fclose(file);
    }
  } const redirection;
  dup2(fileno(redirection.file), STDERR_FILENO);
  work();
  std::string text(std::size_t{1} << 16, '\0');
  text.resize(static_cast<std::size_t>(pread(STDERR_FILENO, text.data(), text.size(), 0)));
  return text;
}

}  // namespace tuned::internal::fake
