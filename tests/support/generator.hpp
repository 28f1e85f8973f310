#pragma once

#include "support/case.hpp"
#include "support/random.hpp"

namespace tuned::testing {

/// What a series of cases has in common: all that a kernel is likely to be compiled for.
struct Theme {
  Arithmetic arithmetic{};
  bool a_by_rows = true;  ///< the elements of a row lie closer together than those of a column
  bool b_by_rows = true;
  bool c_by_rows = true;
  bool a_prepared = false;
  bool b_prepared = false;
};

/// How large cases may be.
struct Scale {
  int64_t longest_side = 0;  ///< of m and n
  int64_t longest_k = 0;
  int64_t most_elements = 0;  ///< in any one operand
  int64_t most_products = 0;
};

/// Any integer types, promised bits and modulus that the library accepts.
Arithmetic random_arithmetic(Random& random);
Theme random_theme(const Arithmetic& arithmetic, Random& random);

/// Square, thin, deep, batched or tiny, and mostly beside a multiple of a power of two. k alone may be 0.
Sizes random_sizes(const Scale& scale, Random& random);

/// Draws all the rest: strides, alignment, broadcasting, values, alpha, beta and the addend. A modulus may give way to
/// another of the same length.
Case random_case(const Theme& theme, const Sizes& sizes, uint64_t seed);

}  // namespace tuned::testing
