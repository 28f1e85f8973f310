#pragma once

#include <string>

#include "core/kernel_source.hpp"

namespace tuned::internal::cuda {

/// The architecture with the options that shape the code: KernelLoader::target().
std::string compiler_target(const std::string& architecture);

/// The symbol of the source's entry in its compiled image. It points into one of the two.
const char* symbol_of(const KernelSource& source, const std::string& image);

}  // namespace tuned::internal::cuda
