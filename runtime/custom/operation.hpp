#pragma once

#include <memory>

#include "core/operation.hpp"
#include "custom/declaration.hpp"

namespace tuned::internal::custom {

/// The operation of a user's kernel, with one kind and one strategy, "kernel". Its plans share it, so that its address,
/// by which their problems know it, is not used again while a table holds one. The declaration has been validated.
std::shared_ptr<const Operation> make_operation(std::shared_ptr<const Declaration> declaration);

}  // namespace tuned::internal::custom
