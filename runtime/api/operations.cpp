#include "api/operations.hpp"

#include <array>

#include "matmul/operation.hpp"
#include "multiply/problem.hpp"

namespace tuned::internal {

std::span<const Operation* const> built_in_operations() {
  static const std::array operations{&matmul::operation(), &multiply::operation()};
  return operations;
}

}  // namespace tuned::internal
