#pragma once

#include <cstdint>
#include <limits>
#include <tuned/tuned.hpp>
#include <vector>

#include "core/device_info.hpp"
#include "support/sampler.hpp"

namespace tuned::testing {

/// The back end that the suite runs on, and how much it can afford there.
struct Target {
  int device = 0;  ///< as the public interface numbers it
  internal::DeviceInfo info;
  Effort effort;
  int64_t longest_bound_k = std::numeric_limits<int64_t>::max();
};

/// Defined by each test program.
const Target& target();

/// A runtime that never tunes and stores nothing. The tests share it, and so its kernels.
const Runtime& shared_runtime();

/// Fails the test unless there are trials, and all of them pass.
void check_trials(const std::vector<Trial>& trials, const Runtime& runtime = shared_runtime());

}  // namespace tuned::testing
