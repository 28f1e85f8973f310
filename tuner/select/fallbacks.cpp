#include "select/fallbacks.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/operation.hpp"
#include "cuda/target.hpp"
#include "select/problems.hpp"
#include "store/records.hpp"

namespace tuned::internal::tuner {

std::vector<FallbackKernel> fallback_kernels(const Problem& problem, const std::string& architecture) {
  constexpr int64_t kSharedBytesOfEveryGpu = 48 << 10;
  const DeviceInfo device = device_of(cache::DeviceKey{"any", architecture, 1, kSharedBytesOfEveryGpu});
  if (!device.is_gpu()) return {};
  const cache::ProblemKey key = problem_key(problem);
  std::vector<FallbackKernel> kernels;
  const auto add = [&](const Problem& posed, bool is_companion) {
    const Variant variant = posed.operation->fallback(posed, device);
    if (refusal(variant, posed, device)) return;
    const Plan plan = variant.strategy->plan(posed, device, variant.config, 0).value_or(Plan{});
    for (const KernelSource& source : plan.kernels) {
      if (std::ranges::count(kernels, source, &FallbackKernel::source) != 0) continue;
      const std::string cubin = kernel_key(cuda::compiler_target(architecture), source);
      kernels.push_back({{architecture, key.operation, key.kind, key.extents, cubin}, source, is_companion});
    }
  };
  add(problem, false);
  for (const Problem& companion : problem.operation->companions(problem)) add(companion, true);
  return kernels;
}

State state_of(const cache::Fallback& fallback) {
  const auto problem = stored_problem({fallback.operation, fallback.kind, fallback.extents, "", ""});
  if (!problem) return State::unknown;
  const std::vector<FallbackKernel> wanted = fallback_kernels(*problem, fallback.architecture);
  return std::ranges::count(wanted, fallback, &FallbackKernel::row) != 0 ? State::fresh : State::stale;
}

std::string parse_architecture(std::string_view text) {
  std::string digits = lower_case(trim(text));
  if (digits.starts_with("sm_")) digits.erase(0, 3);
  if (digits.ends_with('a')) digits.pop_back();
  if (digits.size() >= 3 && digits[digits.size() - 2] == '.') digits.erase(digits.size() - 2, 1);
  if (digits.size() < 2 || digits.size() > 3 || digits[0] == '0' ||
      digits.find_first_not_of("0123456789") != std::string::npos) {
    throw UsageError(fmt::format("--arch takes an architecture such as sm_80, not '{}'", text));
  }
  return cuda::architecture_of(std::stoi(digits));
}

}  // namespace tuned::internal::tuner
