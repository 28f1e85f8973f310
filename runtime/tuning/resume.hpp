#pragma once

#include <span>
#include <string>
#include <string_view>

#include "cache/record.hpp"
#include "search/outcomes.hpp"

namespace tuned::internal {

/// How the notes of the timed candidates begin while their search is under way.
inline constexpr std::string_view kInterim = "so far: ";
/// How the note ends of a time that a later search must not trust.
inline constexpr std::string_view kBlurred = "timed beside other work";

/// Such a note, with what `resume` needs of the finals.
std::string interim_note(bool passed_every_trial, std::span<const double> laps_us);
/// Whether a search in the background left it before its end, or beside other work. Its winner may be just the guess.
bool is_provisional(const cache::Record& record);

/// What a search that goes on from a record need not try again.
search::Outcomes resume(const cache::Record& record, const search::Task& task);

}  // namespace tuned::internal
