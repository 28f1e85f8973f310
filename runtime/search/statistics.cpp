#include "search/statistics.hpp"

#include <algorithm>
#include <cmath>

namespace tuned::internal::search {

double median(std::vector<double> samples) {
  std::ranges::sort(samples);
  return samples.at((samples.size() - 1) / 2);
}

double relative_spread(std::vector<double> samples) {
  if (samples.empty()) return 0;
  const double middle = median(samples);
  for (double& sample : samples) sample = std::abs(sample - middle);
  return middle > 0 ? median(samples) / middle : 0;
}

int runs_per_sample(double time_us) {
  constexpr double kSampleUs = 250;
  constexpr double kMostRuns = 32;
  return static_cast<int>(std::ceil(kSampleUs / std::max(time_us, kSampleUs / kMostRuns)));
}

}  // namespace tuned::internal::search
