#include "api/operations.hpp"

#include <array>

#include "matmul/operation.hpp"

namespace tuned::internal {

std::span<const Operation* const> built_in_operations() {
  static const std::array operations{&matmul::operation()};
  return operations;
}

}  // namespace tuned::internal
