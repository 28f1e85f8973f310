#pragma once

#include <optional>

#include "base/error.hpp"
#include "dispatch/cold_call.hpp"
#include "search/search.hpp"
#include "tuning/calibration.hpp"

namespace tuned::internal {

/// Searches for a problem's fastest variant, and stores the record with the winner's and the fallback's cubins.
/// The caller holds the device's TimingLock. `earlier` is what the store has for the problem.
///
/// Without a winner it stores nothing, and throws: internal_error if a variant gave a wrong result
/// (invalid_argument if it is a user's), else out_of_memory, compile_error or unsupported. A device_error ends it at
/// once.
cache::Record tune(ColdCall& call, const Problem& problem, search::Effort effort, const std::optional<Stored>& earlier,
                   CalibrateOptions options = {});

/// Whether tune() failed only for lack of memory, of a compiler, or of its turn to time.
bool prevents_search(const Error& error);

/// Whether a workspace limit holds back one of a record's candidates. A search under that limit is then incomplete, and
/// another under the same limit would do no better.
bool is_cramped(const cache::Record& record, const Problem& problem, const DeviceInfo& device, int64_t limit_bytes);

}  // namespace tuned::internal
