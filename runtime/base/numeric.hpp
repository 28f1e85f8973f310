#pragma once

#include <cstdint>

namespace tuned::internal {

using std::int64_t;
using std::uint64_t;
__extension__ using Int128 = __int128;
__extension__ using Uint128 = unsigned __int128;

/// For value >= 0 and divisor > 0.
constexpr int64_t ceil_div(int64_t value, int64_t divisor) { return value / divisor + (value % divisor != 0 ? 1 : 0); }
constexpr int64_t round_up(int64_t value, int64_t multiple) { return ceil_div(value, multiple) * multiple; }

}  // namespace tuned::internal
