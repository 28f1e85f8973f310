#pragma once

#include <optional>
#include <tuned/options.hpp>

#include "support/image.hpp"

namespace tuned::testing {

/// The memory of a case before the call. C has guard bytes on either side, and wherever its strides leave a gap.
struct Operands {
  Image a;
  Image b;
  Image c;
  std::optional<Image> addend;
};

/// The rows of a large A and the columns of a large B repeat, with prime periods that no tile shares. That lets the
/// reference check every element of a large C in little time. What the call must not read is noise, or NaN.
Operands make_operands(const Case& call);

/// The options that a case's arithmetic, alpha and beta stand for.
MatmulOptions options_of(const Case& call);

}  // namespace tuned::testing
