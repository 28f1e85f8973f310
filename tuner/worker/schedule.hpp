#pragma once

#include <functional>
#include <optional>
#include <span>

#include "core/problem.hpp"
#include "select/devices.hpp"

namespace tuned::internal::tuner {

struct Job {
  Target model;  ///< any device of its model may do the job
  Problem problem;
};

/// Does the job with this index on a device, and says whether that took a search.
using JobWork = std::function<bool(const Target& target, std::size_t job)>;

/// Every GPU takes the next job of its model, each on a thread of its own. The CPU comes after them, since their
/// compilers would spoil its times. A device stops once its mean search so far would end after the budget, but always
/// does its first, so that every run gets further. After an exception no job starts, and it is rethrown.
///
/// Returns how many jobs the budget left.
std::size_t run_jobs(std::span<const Target> targets, std::span<const Job> jobs, std::optional<double> budget_s,
                     const JobWork& work);

}  // namespace tuned::internal::tuner
