#pragma once

#include <cstddef>

namespace tuned::internal {

/// SplitMix64, from the same seed on every run.
class Random {
 public:
  unsigned long long next() {
    unsigned long long word = state_ += 0x9E3779B97F4A7C15;
    word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9;
    word = (word ^ word >> 27) * 0x94D049BB133111EB;
    return word ^ word >> 31;
  }

  /// For a count above 0.
  std::size_t below(std::size_t count) { return next() % count; }

  template <class Items>
  const auto& one_of(const Items& items) {
    return items[below(items.size())];
  }

 private:
  unsigned long long state_ = 0;
};

}  // namespace tuned::internal
