#pragma once

#include <functional>
#include <optional>
#include <string>

#include "dispatch/cold_call.hpp"
#include "search/search.hpp"

namespace tuned::internal {

/// Searches for a problem's fastest variant, and stores the record with the winner's and the fallback's cubins.
/// The caller holds the device's TimingLock. `earlier` is what the store has for the problem.
///
/// Without a winner it stores nothing, and throws: internal_error if a variant gave a wrong result
/// (invalid_argument if it is a user's), else out_of_memory, compile_error or unsupported. A device_error ends it at
/// once.
cache::Record tune(ColdCall& call, const Problem& problem, search::Effort effort, const std::optional<Stored>& earlier,
                   const std::function<void(const std::string& variant)>& on_candidate = {});

}  // namespace tuned::internal
