#pragma once

#include <vector>

#include "cache/record.hpp"
#include "dispatch/settings.hpp"
#include "options.hpp"

namespace tuned::internal::tuner {

/// The library's settings, for work on one database alone: none is shipped, and no variant is forced.
Settings settings_for(const Options& options);

/// The current records that the flags select, by device, type and size. It creates no file, and needs a GPU only if
/// --device names one.
std::vector<cache::Record> stored_records(const Options& options);

/// The current probes. It creates no file.
std::vector<cache::Probe> stored_probes(const Options& options);

/// What to say when there are none.
std::string nothing_stored(const Options& options);

}  // namespace tuned::internal::tuner
