#pragma once

#include <doctest/doctest.h>

#include <cstdint>
#include <functional>
#include <initializer_list>
#include <string>
#include <string_view>
#include <tuned/error.hpp>

#include "matmul/call/request.hpp"

namespace api_test {

/// Requires that `call` throws this code, with a message that holds `words`.
inline void check_refused(const std::function<void()>& call, std::string_view words,
                          tuned::ErrorCode code = tuned::ErrorCode::invalid_argument) {
  const std::string wanted(words);
  CAPTURE(wanted);
  try {
    call();
    FAIL_CHECK("the call was accepted");
  } catch (const tuned::Error& error) {
    const std::string message = error.what();
    CAPTURE(message);
    CHECK(error.code() == code);
    CHECK(message.find(wanted) != std::string::npos);
  }
}

/// A seeded source of small choices.
class Dice {
 public:
  /// From `least` to `most`, both included.
  std::int64_t between(std::int64_t least, std::int64_t most) {
    state_ = state_ * 6364136223846793005U + 1442695040888963407U;
    return least + static_cast<std::int64_t>(state_ >> 33) % (most - least + 1);
  }
  bool one_in(int count) { return between(1, count) == 1; }

 private:
  std::uint64_t state_ = 1;
};

/// Calls visit(batch, row, col) for every element.
template <class Visit>
void for_each_index(const tuned::internal::matmul::Operand& operand, const Visit& visit) {
  for (std::int64_t batch = 0; batch < operand.batch; ++batch) {
    for (std::int64_t row = 0; row < operand.rows; ++row) {
      for (std::int64_t col = 0; col < operand.cols; ++col) visit(batch, row, col);
    }
  }
}

}  // namespace api_test
