#pragma once

#include <deque>
#include <vector>

#include "base/random.hpp"
#include "custom/comparer.hpp"
#include "custom/regions.hpp"

namespace tuned::internal::custom {

/// The data that a check starts from: the caller's, or the same with some of it varied. Zeros, ones and constants hide
/// faults, such as a factor that is ignored or a wrong index.
class Sample {
 public:
  /// The caller's data.
  explicit Sample(const Site& site);

  [[nodiscard]] std::span<const tuned_argument> values() const { return values_; }
  [[nodiscard]] const Places& start() const { return start_.places; }
  [[nodiscard]] const std::bitset<kMostParameters>& symbols_on_gpu() const { return symbols_on_gpu_; }
  [[nodiscard]] bool is_varied() const { return !numbers_.empty() || !start_.owned.empty(); }

  /// Varies the factors that are 0 or 1, the buffers of floats that mostly repeat themselves, and the long buffers of
  /// integers that hold one ordinary value.
  void vary_gently(Comparer& comparer);
  /// The same for symbols of floats.
  void vary_symbols(Comparer& comparer);
  /// A last resort: it also varies the other integers that are all alike, and what a comparison of the user's may
  /// count on, such as the zeros among partial sums.
  void vary_the_rest(Comparer& comparer);
  /// The first argument that holds nothing but zero bytes, among the inputs and the symbols that are never varied.
  [[nodiscard]] std::optional<std::size_t> blank_input(Comparer& comparer) const;

 private:
  using Filter = std::function<bool(const Parameter&, const tuned_argument& buffer)>;

  [[nodiscard]] Allocation copy_of_symbol(std::size_t index) const;
  /// Varies each buffer of numbers that is read, is chosen, and is dull.
  void vary_buffers(Comparer& comparer, const Filter& is_chosen);
  void vary(const Parameter& parameter, std::byte* buffer, std::size_t bytes);
  [[nodiscard]] bool is_dull(Comparer& comparer, const Parameter& parameter, const tuned_argument& buffer) const;
  [[nodiscard]] kernels::u64 first_of(const Parameter& parameter, const tuned_argument& buffer) const;

  const Site& site_;
  std::vector<tuned_argument> values_;  ///< whose buffers are the caller's
  std::deque<kernels::u64> numbers_;    ///< those that were varied
  Snapshot start_;                      ///< it also owns the symbols that were varied
  std::bitset<kMostParameters> symbols_on_gpu_;
  Random random_;
};

/// Of each of a buffer's elements with the one before it.
Comparison comparison_of_neighbours(const Parameter& parameter, const tuned_argument& buffer);

}  // namespace tuned::internal::custom
