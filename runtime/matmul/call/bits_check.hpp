#pragma once

#include "core/program.hpp"
#include "matmul/call/request.hpp"

namespace tuned::internal::matmul {

/// Throws broken_promise, with the operand, position and value, unless A and B of a valid request fit a_bits and
/// b_bits. It waits for the stream, and so checks nothing while that is captured.
void check_promises(const Request& request, Device& device, Stream stream, const Linker& link);

}  // namespace tuned::internal::matmul
