#pragma once

#include <array>
#include <cstdio>
#include <string_view>

#include "replayed_bench.hpp"
#include "search/search.hpp"

namespace tuned::internal::benchmark {

/// A way to choose a variant, and the share of the exhaustive winner's speed that it is to reach; 0 for no target.
struct Method {
  std::string_view name;
  double mean_target = 0;
  double worst_target = 0;
  double budget_s = 0;
};

/// `cold` is a call's search on an empty cache, and `further` one after the earlier problems of its family.
inline constexpr std::array<Method, 5> kMethods{
    {{"exhaustive"}, {"cold", 0.97, 0.9, 5}, {"further", 0.97, 0.9, 0.5}, {"neighbour", 0.92}, {"guess", 0.8}}};

struct Entrant {
  std::optional<Variant> variant{};  ///< nothing if the method has none for this problem
  double search_s = 0;
  int timed = 0;
  double time_us = 0;  ///< afresh, by turns with the others
};
using Entrants = std::array<Entrant, kMethods.size()>;

/// Chooses a variant by each method, and times them all again.
class Contest {
 public:
  /// Each exhaustive search adds a line to `timings` for every variant, if there is such a file.
  Contest(Device& device, double reach, std::FILE* timings);

  void begin_family() { family_kernels_.clear(); }
  /// The neighbour is the winner of a call's search for `nearby`.
  Entrants hold(const Problem& problem, const Problem& nearby);
  [[nodiscard]] std::size_t kernels_compiled() const { return compile_times_.size(); }

 private:
  Entrant search(const Problem& problem, const search::Effort& effort, KernelKeys& compiled);
  Entrant search_cold(const Problem& problem, const search::Effort& effort);
  std::optional<Variant> best_guess(const Problem& problem);
  void time_by_turns(const Problem& problem, Entrants& entrants);

  Tuner tuner_;
  SideWork work_;
  search::Effort exhaustive_ = search::kCalibrationEffort;
  std::FILE* timings_;
  CompileTimes compile_times_;
  KernelKeys family_kernels_;
};

}  // namespace tuned::internal::benchmark
