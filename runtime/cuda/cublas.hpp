#pragma once

#include <memory>
#include <optional>

#include "core/vendor.hpp"
#include "cuda/cublas_api.hpp"

namespace tuned::internal::cuda {

/// The functions of a library that dlopen gave; nothing if it gave null, or one is missing.
std::optional<lt::Api> find_cublas(void* library);

/// cuBLASLt on the current context. Null if it cannot start there.
std::unique_ptr<VendorLibrary> start_cublas(const lt::Api& api);

}  // namespace tuned::internal::cuda
