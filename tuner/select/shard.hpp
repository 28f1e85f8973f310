#pragma once

#include <cstddef>
#include <string>
#include <string_view>

namespace tuned::internal::tuner {

/// One of several processes that split a list of problems: it takes every `count`th, from `index` on.
struct Shard {
  std::size_t index = 0;
  std::size_t count = 1;
  bool has_own_file = false;

  [[nodiscard]] bool takes(std::size_t place) const { return place % count == index; }
  /// "app.rank3.db" for "app.db".
  [[nodiscard]] std::string own_file(const std::string& database) const;
};

/// Reads "I/N", or for "auto" the variables of the launcher. Throws UsageError.
Shard parse_shard(std::string_view text);

}  // namespace tuned::internal::tuner
