#pragma once

#include <string_view>

#include "matmul/call/request.hpp"

namespace tuned::internal::matmul {

/// The most elements of an operand, and the most bytes between its ends. No address space is larger.
inline constexpr int64_t kMostOperandSize = int64_t{1} << 56;
/// The most multiply-adds of a call, so that no product of extents overflows.
inline constexpr int64_t kMostMultiplyAdds = int64_t{1} << 62;

/// Throws invalid_argument, naming the operand, unless every element has an address.
void check_operand(std::string_view name, const Operand& operand);

/// Checks each operand, and that their types and shapes fit together. Throws invalid_argument or unsupported.
void check_operands(const Request& request);

}  // namespace tuned::internal::matmul
