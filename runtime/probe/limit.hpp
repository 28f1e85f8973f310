#pragma once

#include <algorithm>
#include <optional>

#include "cache/record.hpp"
#include "core/operation.hpp"

namespace tuned::internal::probing {

/// The least time in which a method could solve a problem, if memory and arithmetic overlapped perfectly.
struct Limit {
  Work work;
  Demand demand;                        ///< with the unit that was probed
  double memory_us = 0;                 ///< at the best of the measured bandwidths
  std::optional<double> arithmetic_us;  ///< nothing if the unit is not known, or was not probed

  [[nodiscard]] bool is_arithmetic() const { return arithmetic_us > memory_us; }
  [[nodiscard]] double time_us() const { return std::max(memory_us, arithmetic_us.value_or(0)); }
};

/// For a variant that accepts the problem. Nothing if the probe holds no bandwidth.
std::optional<Limit> limit_of(const Variant& variant, const Problem& problem, const DeviceInfo& device,
                              const cache::Probe& probe);

}  // namespace tuned::internal::probing
