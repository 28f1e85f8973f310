#pragma once

#include <vector>

namespace tuned::internal::search {

/// Of at least one sample. Of an even number it takes the lower middle one, since disturbances only add time.
double median(std::vector<double> samples);
/// The median distance from the median, as a share of the median; 0 for no samples.
double relative_spread(std::vector<double> samples);
/// How many runs of a plan make a sample that is long beside the resolution of a device's timer.
int runs_per_sample(double time_us);

}  // namespace tuned::internal::search
