#include "show/roofline.hpp"

#include <fmt/core.h>

#include "show/output.hpp"
#include "store/records.hpp"
#include "workload/json.hpp"

namespace tuned::internal::tuner {
namespace {

/// "201 M".
std::string format_count(double count) {
  constexpr std::string_view kPrefixes = "kMGTP";
  if (count < 999.5) return fmt::format("{:.0f}", count);
  std::size_t prefix = 0;
  count /= 1000;
  for (; count >= 999.5 && prefix + 1 < kPrefixes.size(); ++prefix) count /= 1000;
  return fmt::format("{} {}", format_number(count), kPrefixes[prefix]);
}

}  // namespace

Roofline::Roofline(const cache::Record& record, const std::optional<Problem>& problem,
                   std::span<const cache::Probe> probes)
    : time_us_(record.winner().time_us.value()) {
  const auto probe = std::ranges::find(probes, record.device, &cache::Probe::device);
  if (!problem || probe == probes.end()) return;
  const DeviceInfo device = device_of(record);
  if (const auto winner = stored_variant(record.winner().variant, *problem, device)) {
    limit_ = probing::limit_of(*winner, *problem, device, *probe);
  }
}

std::string Roofline::bytes() const { return limit_ ? format_count(limit_->work.bytes) : ""; }

std::string Roofline::operations() const { return limit_ ? format_count(limit_->work.operations) : ""; }

std::string Roofline::share() const {
  if (!limit_) return "";
  const std::string bound = limit_->is_arithmetic() ? fmt::format("arithmetic ({})", limit_->demand.unit) : "memory";
  if (beats_probe()) return fmt::format("beats the probe's {}", bound);
  return fmt::format("{:.0f}% of {}", 100 * fraction(), bound);
}

Json Roofline::json() const {
  if (!limit_) return nullptr;
  const bool has_unit = limit_->arithmetic_us.has_value();
  return {{"bytes", limit_->work.bytes},
          {"operations", limit_->work.operations},
          {"unit", has_unit ? Json(limit_->demand.unit) : nullptr},
          {"products", has_unit ? Json(limit_->demand.products) : nullptr},
          {"memory_us", limit_->memory_us},
          {"arithmetic_us", or_null(limit_->arithmetic_us)},
          {"bound", limit_->is_arithmetic() ? "arithmetic" : "memory"},
          {"share", or_null(fraction())},
          {"beats_probe", beats_probe()}};
}

void Roofline::print() const {
  if (!limit_) return;
  tuner::print(fmt::format("memory: {} bytes take at least {}", bytes(), format_time(limit_->memory_us)));
  tuner::print(limit_->arithmetic_us
                   ? fmt::format("arithmetic: {} operations take at least {}, with {} x {} for each product",
                                 operations(), format_time(*limit_->arithmetic_us), limit_->demand.products,
                                 limit_->demand.unit)
                   : fmt::format("arithmetic: {} operations, with no known limit", operations()));
  tuner::print(fmt::format("share of limit: {}{}", share(),
                           beats_probe() ? "; the operands stayed in a cache, or the probe was disturbed" : ""));
}

}  // namespace tuned::internal::tuner
