#pragma once

#include <optional>
#include <span>
#include <string>

#include "probe/limit.hpp"
#include "workload/json.hpp"

namespace tuned::internal::tuner {

/// How close a record's winner comes to the limit of its method. It says nothing unless the device is probed, and this
/// release knows the problem and the winner.
class Roofline {
 public:
  Roofline(const cache::Record& record, const std::optional<Problem>& problem, std::span<const cache::Probe> probes);

  [[nodiscard]] const std::optional<probing::Limit>& limit() const { return limit_; }
  /// Of the limit, which there must be.
  [[nodiscard]] double fraction() const { return time_us_ <= limit_->time_us() ? 1 : limit_->time_us() / time_us_; }

  /// Cells of a table.
  [[nodiscard]] std::string bytes() const;
  [[nodiscard]] std::string operations() const;
  [[nodiscard]] std::string share() const;

  [[nodiscard]] Json json() const;
  /// In sentences, with both limits.
  void print() const;

 private:
  /// By operands that stayed in a cache, or since the device was busy when it was probed.
  [[nodiscard]] bool beats_probe() const { return time_us_ < limit_->time_us(); }

  double time_us_;
  std::optional<probing::Limit> limit_;
};

}  // namespace tuned::internal::tuner
