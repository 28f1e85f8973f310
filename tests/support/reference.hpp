// What a matmul means, written from its definition. It shares no arithmetic with the library.
#pragma once

#include <optional>
#include <string>

#include "support/operands.hpp"

namespace tuned::testing {

/// What is wrong with `result`, the image of C after the call; nothing if all is right. Integers must be exact, floats
/// within the bound of a sum in any order, and every byte outside the elements as it was.
std::optional<std::string> find_fault(const Case& call, const Operands& before, const Image& result);

}  // namespace tuned::testing
