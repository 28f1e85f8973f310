#pragma once

#include <tuned/tuned.h>

#include <stdexcept>
#include <string>

namespace tuned {

/// tuned_status says what each code means.
enum class ErrorCode {
  invalid_argument = TUNED_INVALID_ARGUMENT,
  unsupported = TUNED_UNSUPPORTED,
  no_device = TUNED_NO_DEVICE,
  out_of_memory = TUNED_OUT_OF_MEMORY,
  compile_error = TUNED_COMPILE_ERROR,
  device_error = TUNED_DEVICE_ERROR,
  not_tuned = TUNED_NOT_TUNED,
  database_error = TUNED_DATABASE_ERROR,
  broken_promise = TUNED_BROKEN_PROMISE,
  internal_error = TUNED_INTERNAL_ERROR,
  interrupted = TUNED_INTERRUPTED,
};

/// The one exception of the library. Its message holds the offending values.
class Error : public std::runtime_error {
 public:
  Error(ErrorCode code, const std::string& message) : std::runtime_error(message), code_(code) {}

  [[nodiscard]] ErrorCode code() const noexcept { return code_; }

 private:
  ErrorCode code_;
};

namespace detail {

inline void check(tuned_status status) {
  if (status != TUNED_OK) throw Error(static_cast<ErrorCode>(status), tuned_last_error());
}

}  // namespace detail
}  // namespace tuned
