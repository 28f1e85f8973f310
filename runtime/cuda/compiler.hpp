#pragma once

#include <string>

#include "core/kernel_source.hpp"

namespace tuned::internal::cuda {

/// The symbol of the source's entry in its compiled image. It points into one of the two.
const char* symbol_of(const KernelSource& source, const std::string& image);

}  // namespace tuned::internal::cuda
