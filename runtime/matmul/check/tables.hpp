// Scratch operands repeat small tables, so their product repeats one too, whatever the sizes.
#pragma once

#include <array>
#include <vector>

#include "matmul/check/reference.hpp"

namespace tuned::internal::matmul {

/// Distinct primes, so that no tile size hides a misplaced element, nor does taking one direction for another.
inline constexpr int kRowPeriod = 61;
inline constexpr int kColPeriod = 67;
inline constexpr int kDepthPeriod = 509;

struct FixtureTables {
  struct Trial {
    kernels::Factor alpha{};
    kernels::Factor beta{};
    kernels::u8 poison = 0;
    std::vector<kernels::Expected> c{};  ///< kRowPeriod rows of kColPeriod
  };

  uint64_t modulus = 0;        ///< 0 unless the kind is modular
  std::vector<Word> a{};       ///< kRowPeriod rows of kDepthPeriod
  std::vector<Word> b{};       ///< kColPeriod columns of kDepthPeriod
  std::vector<Word> addend{};  ///< one row of kColPeriod
  std::array<Trial, 2> trials{};
};

/// The same on every run. Most rows and columns are random, and a few are extreme.
FixtureTables make_tables(const MatmulKind& kind, const Shape& shape);

}  // namespace tuned::internal::matmul
