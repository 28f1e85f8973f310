#include "core/plan.hpp"

#include <algorithm>

namespace tuned::internal {

std::size_t Plan::add_kernel(KernelSource source) {
  const auto index = static_cast<std::size_t>(std::ranges::find(kernels, source) - kernels.begin());
  if (index == kernels.size()) kernels.push_back(std::move(source));
  return index;
}

}  // namespace tuned::internal
