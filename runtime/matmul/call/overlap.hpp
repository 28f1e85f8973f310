#pragma once

#include "matmul/call/request.hpp"

namespace tuned::internal::matmul {

/// The extremes of an operand's offsets, in elements.
struct Offsets {
  Int128 lowest = 0;
  Int128 highest = 0;
};

/// For an operand of 1 to 2^63 elements, with any strides.
Offsets offsets_of(const Operand& operand);

// These take operands that passed check_operand(). They allocate nothing.

/// Whether two of its elements have one address. Exact.
bool overlaps_itself(const Operand& operand);

/// False only if the two share no byte. Exact too, except that it says true after a few thousand steps of search,
/// which only long axes with unrelated strides can take.
bool may_overlap(const Operand& x, const Operand& y);

}  // namespace tuned::internal::matmul
