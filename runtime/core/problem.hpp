#pragma once

#include <array>
#include <compare>
#include <cstddef>
#include <cstring>
#include <map>
#include <string>
#include <type_traits>

#include "base/numeric.hpp"

namespace tuned::internal {

class Operation;

/// The sizes of a problem, in its operation's order. Those that the operation does not use are 1.
using Extents = std::array<int64_t, 4>;

/// All that defines a problem but its sizes. Only its operation can read it; to others it is bytes to compare.
class Kind {
 public:
  Kind() = default;

  template <class Own>
  static Kind of(const Own& own) {
    static_assert(std::has_unique_object_representations_v<Own> && sizeof(Own) <= sizeof(Kind));
    Kind kind;
    std::memcpy(kind.bytes_.data(), &own, sizeof own);
    return kind;
  }

  template <class Own>
  [[nodiscard]] Own as() const {
    Own own;
    std::memcpy(static_cast<void*>(&own), bytes_.data(), sizeof own);
    return own;
  }

  auto operator<=>(const Kind&) const = default;

 private:
  std::array<std::byte, 24> bytes_{};
};

/// What is tuned: a call without its pointers and scalars. It has no padding, so it can be hashed as bytes.
struct Problem {
  const Operation* operation = nullptr;
  Kind kind;
  Extents extents{1, 1, 1, 1};

  auto operator<=>(const Problem&) const = default;
};

/// A problem as text, by lower-case key: one entry of a workload, without its "op".
using Fields = std::map<std::string, std::string, std::less<>>;

}  // namespace tuned::internal
