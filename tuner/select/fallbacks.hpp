// The kernels that serve every size of a kind, for GPUs that need not be at hand.
#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "cache/record.hpp"
#include "core/kernel_source.hpp"
#include "core/problem.hpp"
#include "select/catalog.hpp"

namespace tuned::internal::tuner {

struct FallbackKernel {
  cache::Fallback row;
  KernelSource source;
  bool is_companion = false;  ///< of Operation::companions(), which only an export compiles
};

/// What a call of this release asks a database for in the end, on any GPU of an architecture. None for a CPU's.
std::vector<FallbackKernel> fallback_kernels(const Problem& problem, const std::string& architecture);

State state_of(const cache::Fallback& fallback);

/// "sm_90a" for "sm_90", "90" or "9.0". Throws UsageError.
std::string parse_architecture(std::string_view text);

}  // namespace tuned::internal::tuner
