#pragma once

#include <fmt/core.h>

#include <tuned/error.hpp>
#include <utility>

namespace tuned::internal {

template <class... Values>
[[noreturn, gnu::cold, gnu::noinline]] void fail(ErrorCode code, fmt::format_string<Values...> message,
                                                 Values&&... values) {
  throw Error(code, fmt::format(message, std::forward<Values>(values)...));
}

}  // namespace tuned::internal
