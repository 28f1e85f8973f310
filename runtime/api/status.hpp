#pragma once

#include <tuned/tuned.h>

#include <cstdint>
#include <string>
#include <string_view>

#include "base/error.hpp"

namespace tuned::internal {

/// Turns the exception being handled into a status, and keeps its message for tuned_last_error().
tuned_status report_exception() noexcept;

/// Runs the body of a C entry point, so that no exception leaves it.
template <class Body>
tuned_status guarded(const Body& body) noexcept {
  try {
    body();
    return TUNED_OK;
  } catch (...) {
    return report_exception();
  }
}

/// The texts that entry points hand out.
enum class Kept : std::uint8_t { misses, workload, variant, device, reason, count };

/// Holds a text until this thread keeps the next of its kind.
const char* keep_for_caller(Kept kind, std::string text);

template <class T>
T* non_null(T* pointer, std::string_view name) {
  if (pointer == nullptr) fail(ErrorCode::invalid_argument, "{} is a null pointer", name);
  return pointer;
}

}  // namespace tuned::internal
