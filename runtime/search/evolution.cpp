#include "search/evolution.hpp"

#include <algorithm>

#include "base/random.hpp"

namespace tuned::internal::search {
namespace {

/// A generation compiles in one round, and has at least this many variants.
constexpr int kLeastGeneration = 8;
/// Parents are among this many of the fastest.
constexpr std::size_t kMostParents = 8;
/// After this many draws in a row that are refused or known, the space counts as used up.
constexpr int kMostIdleDraws = 4096;
/// A draw changes one more axis for each this many, so that a neighbourhood which is used up is left.
constexpr int kIdleDrawsPerChange = 32;

/// Draws variants that are accepted, and have not been drawn before.
class Breeder {
 public:
  Breeder(const Space& space, Outcomes& outcomes)
      : space_(space), outcomes_(outcomes), start_(space.ranked().front().variant), axes_(start_.strategy->axes()) {}

  /// Fills a generation up to `size` with children of the fastest, or at random where those yield nothing new.
  void fill(std::vector<Wish>& generation, std::size_t size, Need need) {
    const std::vector<Outcome*> parents = outcomes_.by_time();
    for (const Wish& wish : generation) drawn_.insert(to_string(wish.candidate.variant));
    for (int idle = 0; generation.size() < size && idle < kMostIdleDraws; ++idle) {
      const int changes = 1 + idle / kIdleDrawsPerChange;
      const Variant variant = parents.empty() || changes > std::ssize(axes_) ? anywhere() : child_of(parents, changes);
      const std::optional<Estimate> accepted = space_.estimate(variant);
      if (!accepted || !drawn_.insert(to_string(variant)).second) continue;
      generation.push_back({*accepted, need});
      idle = 0;
    }
  }

 private:
  Variant anywhere() {
    Variant variant = start_;
    for (const Axis& axis : axes_) variant.config.set(axis.name, random_.one_of(axis.values));
    return variant;
  }

  /// Mixing two parents joins gains that were found apart, and moves axes together that only pay together.
  Variant child_of(const std::vector<Outcome*>& parents, int changes) {
    Variant child = choose(parents);
    for (const auto& [name, value] : choose(parents).config.settings()) {
      if (random_.below(2) == 0) child.config.set(name, value);
    }
    for (int change = 0; change < changes; ++change) move(child, random_.one_of(axes_));
    return child;
  }

  /// The faster, the likelier.
  const Variant& choose(const std::vector<Outcome*>& parents) {
    return parents[random_.below(1 + random_.below(std::min(parents.size(), kMostParents)))]->variant;
  }

  /// Mostly a step, since neighbouring values tend to be alike; else a jump, since some are not.
  void move(Variant& variant, const Axis& axis) {
    const std::size_t count = axis.values.size();
    auto at = static_cast<std::size_t>(std::ranges::find(axis.values, variant.config[axis.name]) - axis.values.begin());
    if (count == 1 || random_.below(3) == 0) {
      at = random_.below(count);
    } else {
      at = at == 0 || (at + 1 < count && random_.below(2) == 0) ? at + 1 : at - 1;
    }
    variant.config.set(axis.name, axis.values[at]);
  }

  const Space& space_;
  Outcomes& outcomes_;
  const Variant& start_;
  const std::vector<Axis>& axes_;
  Random random_;
  std::set<std::string> drawn_;
};

}  // namespace

bool explore(const Task& task, const Space& space, Bench& bench, Outcomes& outcomes, Budget& budget, Rounds& rounds) {
  budget.make_cold();
  std::vector<Wish> generation{{space.ranked().front(), Need::always}};
  if (const auto incumbent = task.incumbent ? space.estimate(*task.incumbent) : std::nullopt) {
    generation.push_back({*incumbent, Need::always});
  }
  Breeder breeder(space, outcomes);
  const int size = std::max(bench.jobs(), kLeastGeneration);
  for (int done = 0; done < task.effort.explored; done += size) {
    const bool is_vital = done <= size;
    const int wanted = std::min(size, task.effort.explored - done);
    breeder.fill(generation, static_cast<std::size_t>(wanted),
                 is_vital && task.effort.thorough ? Need::always : Need::if_affordable);
    if (generation.empty()) break;
    // Until something has a time the budget allows everything, so it would not end a search in which all fails.
    if (rounds.run(generation) == 0 || outcomes.leader() == nullptr) return !is_vital;
    generation.clear();
  }
  return true;
}

}  // namespace tuned::internal::search
