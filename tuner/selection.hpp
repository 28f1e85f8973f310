#pragma once

#include <string>
#include <vector>

#include "cache/record.hpp"
#include "core/device_info.hpp"
#include "core/problem_text.hpp"
#include "options.hpp"

namespace tuned::internal::tuner {

/// The problems that a command line names.
class Selection {
 public:
  /// Reads the workloads. Throws UsageError for flags that pose no problem.
  explicit Selection(const Options& options);

  /// What to calibrate, each once: the workloads' problems, the most called first, and then those of the flags. A type
  /// or shape that is not given ranges over those of the built-in set, which is the whole answer if nothing is named.
  [[nodiscard]] std::vector<Problem> problems(const DeviceInfo& device) const;

  /// Whether a stored problem is meant. Here a type or shape that is not given matches any.
  [[nodiscard]] bool includes(const cache::ProblemKey& stored) const;

 private:
  [[nodiscard]] bool has_flags() const;
  [[nodiscard]] Problem pose(const std::string& dtype, const std::string& shape) const;
  [[nodiscard]] std::vector<Problem> flag_problems(const DeviceInfo& device) const;
  [[nodiscard]] bool flags_include(const Problem& problem) const;

  const Options* options_;
  const Operation* operation_;
  std::vector<WorkloadEntry> workload_;
};

/// Nothing if this release does not know the operation or the kind.
std::optional<Problem> stored_problem(const cache::ProblemKey& stored);

}  // namespace tuned::internal::tuner
