// The ranked lists that the steps of dispatch yield. Every variant in them is complete, and accepts the problem.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "core/variant.hpp"
#include "store/store.hpp"

namespace tuned::internal {

struct Proposal {
  Variant variant;
  tuned_origin origin = TUNED_ORIGIN_GUESS;
  std::string reason{};
  std::optional<double> time_us{};  ///< as measured for this very problem
  std::string fingerprint{};        ///< of the measurement that it rests on, if that must still hold
};
using Proposals = std::vector<Proposal>;

/// By how they are expected to do beside the best guess.
struct Neighbours {
  Proposals keeping_up;
  Proposals lagging;
};

/// The fastest `most` of a record's candidates that are not stale, and match `pattern` if there is one.
Proposals measured_variants(const Stored& stored, const Problem& problem, const DeviceInfo& device, std::size_t most,
                            const Variant* pattern = nullptr);
/// The fresh winners of this device whose every extent is within a factor of 1.25, the nearest first.
Neighbours neighbours(Store& store, const Problem& problem, const DeviceInfo& device,
                      const std::vector<Estimate>& ranked);
/// Whether one that keeps up is from a search that has ended.
bool has_tuned_neighbour(Store& store, const Problem& problem, const DeviceInfo& device,
                         const std::vector<Estimate>& ranked);
/// Winners of the kind at any distance, the nearest first: this device's, then those of others of its architecture.
Proposals distant_winners(Store& store, const Problem& problem, const DeviceInfo& device);
/// The first few of each strategy, in the order of `ranked`.
Proposals guesses(const std::vector<Estimate>& ranked, const std::string& reason);

}  // namespace tuned::internal
