#include "probe/limit.hpp"

#include "probe/probe.hpp"

namespace tuned::internal::probing {
namespace {

double best_gb_per_s(const cache::Probe& probe) {
  double best = 0;
  for (const auto& [subject, metric, value] : probe.readings) {
    if (metric == kBandwidth && subject != kTheoretical) best = std::max(best, value);
  }
  return best;
}

/// A method for these tensor cores may use the plain multipliers, where those are faster or all that there is.
std::string_view faster_unit(std::string_view wanted, const cache::Probe& probe) {
  const std::string_view plain = wanted == unit::kFloat64Tensor ? unit::kFloat64
                                 : wanted == unit::kTf32Tensor  ? unit::kFloat32
                                                                : wanted;
  return probe.find(plain, kThroughput) > probe.find(wanted, kThroughput) ? plain : wanted;
}

}  // namespace

std::optional<Limit> limit_of(const Variant& variant, const Problem& problem, const DeviceInfo& device,
                              const cache::Probe& probe) {
  const double gb_per_s = best_gb_per_s(probe);
  if (gb_per_s == 0) return std::nullopt;
  const Work work = problem.operation->work(problem);
  Demand demand = variant.strategy->demand(problem, device, variant.config).value_or(Demand{work.unit});
  demand.unit = faster_unit(demand.unit, probe);

  Limit limit{work, demand, work.bytes / (1e3 * gb_per_s), std::nullopt};
  if (const auto tera_per_s = probe.find(demand.unit, kThroughput)) {
    limit.arithmetic_us = work.operations / 2 * demand.products / (1e6 * *tera_per_s);
  }
  return limit;
}

}  // namespace tuned::internal::probing
