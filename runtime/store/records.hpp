// How devices, problems, kernels and measurements are known in a database.
#pragma once

#include <optional>
#include <string>
#include <string_view>

#include "cache/record.hpp"
#include "core/variant.hpp"

namespace tuned::internal {

/// How the note of a candidate that failed its check begins.
inline constexpr std::string_view kWrongResult = "wrong result: ";
/// The same for one that crashed, faulted the device or hung.
inline constexpr std::string_view kFaulted = "faulted: ";
/// The same for one that cannot run, today or any other day.
inline constexpr std::string_view kDoesNotCompile = "does not compile: ";
inline constexpr std::string_view kCannotLaunch = "cannot launch: ";
/// How the notes of the timed candidates begin while their search is under way.
inline constexpr std::string_view kInterim = "so far: ";
/// How the note ends of a time that a later search must not trust.
inline constexpr std::string_view kBlurred = "timed beside other work";

/// Whether a search in the background left it before its end, or beside other work. Its winner may be just the guess.
bool is_provisional(const cache::Record& record);

/// How a shell's command begins that tunes for the device. A CPU's records hold for one number of threads.
std::string tuner_command(const DeviceInfo& device, std::string_view gpus, int usual_threads);

cache::DeviceKey device_key(const DeviceInfo& device);
/// Enough of a device that may be elsewhere to tell which variants it accepts.
DeviceInfo device_of(const cache::DeviceKey& key);
cache::DeviceTraits device_traits(const DeviceInfo& device);
/// The model on which a record was made, as planning saw it.
DeviceInfo device_of(const cache::Record& record);
cache::ProblemKey problem_key(const Problem& problem);

/// Now, but later than an earlier row, whose clock may have been ahead, since the newest row is the current one.
int64_t creation_time_us(int64_t earlier_us);

/// A digest of all that goes into a cubin. `target` is KernelLoader::target().
std::string kernel_key(std::string_view target, const KernelSource& source);

/// A digest of the code that a complete variant runs: its strategy's revision, and the sources and terms of its plan
/// without a workspace limit. It needs no device or compiler. Empty if the variant cannot serve the problem.
std::string fingerprint(const Variant& variant, const Problem& problem, const DeviceInfo& device);

/// What a vendor's measurement adds to its fingerprint. Staleness ignores it, since it takes the library to know.
std::string vendor_mark(const VendorLibrary& library);
/// Whether a vendor's measurement was made with this version of the library.
bool has_mark_of(std::string_view fingerprint, const VendorLibrary& library);

/// The fastest of a record's variants that needs no vendor's library; null if none was timed.
const cache::Candidate* best_own(const cache::Record& record, const Problem& problem, const DeviceInfo& device);

/// The variant that a database names, as this release has it; nothing unless it exists and accepts the problem.
std::optional<Variant> stored_variant(std::string_view text, const Problem& problem, const DeviceInfo& device);

/// Whether this library would run other code than was measured, or none at all.
bool is_stale(const cache::Candidate& candidate, const Problem& problem, const DeviceInfo& device);
/// A record is stale if its winner is, or the one that stands in for a vendor's.
bool is_stale(const cache::Record& record, const Problem& problem, const DeviceInfo& device);

}  // namespace tuned::internal
