#pragma once

#include <string>

namespace tuned::internal::cuda {

/// The architecture with the options that shape the code: KernelLoader::target().
std::string compiler_target(const std::string& architecture);

}  // namespace tuned::internal::cuda
