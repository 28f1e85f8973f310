#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cache/record.hpp"
#include "search/outcomes.hpp"

namespace tuned::internal {

/// A note that begins with kInterim, and has what `resume` needs of the finals.
std::string interim_note(bool passed_every_trial, std::span<const double> laps_us);

/// What a search that goes on from a record need not try again.
search::Outcomes resume(const cache::Record& record, const search::Task& task);

}  // namespace tuned::internal
