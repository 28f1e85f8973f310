#pragma once

#include <array>
#include <optional>
#include <string_view>

#include "multiply/problem.hpp"

namespace tuned::internal::multiply {

struct NamedArray {
  std::string_view name;  ///< empty for an array that the call does not have
  const void* data = nullptr;
};

/// A call as it was made. A plain product has its output as `low`.
struct Request {
  DType type;
  const void* x;
  const void* y;
  void* low;
  void* high;
  int64_t count;
  uint64_t modulus;
  bool wide;

  /// The two inputs, then the two outputs.
  [[nodiscard]] std::array<NamedArray, 4> named_arrays() const;
};

struct Canonical {
  Problem problem;
  Arrays arrays;
};

/// Nothing if the count is 0. Throws invalid_argument or unsupported.
std::optional<Canonical> canonicalize(const Request& request);

}  // namespace tuned::internal::multiply
