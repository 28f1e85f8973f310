#pragma once

#include "core/config.hpp"
#include "core/kernel_source.hpp"
#include "custom/declaration.hpp"

namespace tuned::internal::custom {

/// The user's source under its own line numbers, after the config's constants. It ends in assertions that the function
/// takes the declared parameters. They are part of a cubin's key, so no cubin exists, stored or not, that fails them.
KernelSource source_of(const Declaration& declaration, const Config& config);

}  // namespace tuned::internal::custom
