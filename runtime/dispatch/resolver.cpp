#include "dispatch/resolver.hpp"

#include <algorithm>
#include <new>

#include "base/path.hpp"
#include "base/resources.hpp"
#include "base/text.hpp"
#include "core/memory.hpp"
#include "core/operation.hpp"
#include "core/problem_text.hpp"
#include "dispatch/forced.hpp"
#include "dispatch/selector.hpp"
#include "dispatch/vetting.hpp"
#include "settings/log.hpp"
#include "store/records.hpp"
#include "tuning/timing_lock.hpp"
#include "workload/workload.hpp"

namespace tuned::internal {
namespace {

/// A problem that takes less costs about one launch, whichever variant runs.
constexpr double kTinyUs = 5;
/// A distant winner goes before the best guess if its estimate is within this factor of the best.
constexpr double kPlausible = 2;
constexpr std::size_t kMostRunnersUp = 32;
/// How long a call settles for less after memory was short or its data hid faults, and after it has waited in vain for
/// its turn to time.
constexpr double kShortageS = 10;
constexpr double kOccupiedS = 300;

/// It tunes into a file that this runtime reads: a shipped one if there is any, since that is what gets deployed.
std::string tuning_command(const Problem& problem, const DeviceInfo& device, const Settings& settings) {
  if (is_own_kernel(problem.operation->name()))
    return "calibrate the kernel in its own program, or run that in tune mode";
  const std::string path = settings.shipped.empty() ? settings.database : settings.shipped.front();
  const bool has_file = path != cache::Database::kInMemory;
  return fmt::format("{}run: echo {} | {} --workload - --db {}",
                     has_file ? "" : "give the runtime the database tuned.db, and ",
                     for_shell(fmt::format("[{}]", workload_json(WorkloadEntry{problem}))),
                     tuner_command(device, std::to_string(device.ordinal), available_cores()),
                     has_file ? for_shell(anchored(path)) : "tuned.db");
}

}  // namespace

/// The steps from a problem to its plan, in their order. Each gives nothing if it cannot serve.
class Resolver {
 public:
  Resolver(Router& router, Device& device, const RouteQuery& query)
      : router_(router),
        tuner_(router.tuner_),
        work_(tuner_.begin_side_work(device)),
        query_(query),
        settings_(tuner_.settings()),
        problem_(query.call.problem),
        device_(tuner_.store().probed_info(device)),
        selector_(work_.kernels, problem_, workspace_limit_bytes(), query.vendor_refused),
        vetting_(tuner_, work_, query) {}

  /// Null if another thread has pinned the problem meanwhile.
  std::shared_ptr<const Route> resolve() {
    auto route = std::make_shared<Route>(find_route());
    tuner_.warn_of_failures(work_.kernels);
    if (query_.only_explains) return route;
    const bool is_forced = route->choice.origin == TUNED_ORIGIN_FORCED;
    if (must_keep_bits() && !is_forced && !router_.pins_.add(key(), device_, route->choice, is_pinned_)) return nullptr;
    if (is_miss() && !is_forced) route->missed_calls = miss_counter();
    if (works_in_background() && !is_forced) leave_to_background(*route);
    if (const std::string_view warning = route->program->plan().warning; !warning.empty()) {
      route->alarm = router_.alarms_.word_for(problem_, work_.device, warning);
    }
    route->is_cramped = selector_.lacked_memory() && limit_is_free_memory();
    if (route->is_cramped || vetting_.met_shortage()) retry_s_ = kShortageS;
    if (retry_s_) route->until_s = tuner_.clock()() + *retry_s_;
    route->only_under_capture = tunes_after_capture_ || vetting_.met_capture();
    work_.kernels.keep_cubins(route->program->plan());
    router_.table_.put(key(), route, generation_);
    if (settings_.log) log_choice(route->choice);
    return route;
  }

 private:
  Route find_route() {
    look_up();
    if (auto route = from_call_option()) return std::move(*route);
    if (auto route = from_setting()) return std::move(*route);
    if (settings_.mode == Mode::strict && is_miss()) fail_untuned();
    if (auto route = from_pin()) return std::move(*route);
    if (auto route = from_measurements()) return std::move(*route);
    if (auto route = from_search()) return std::move(*route);
    if (auto route = from_estimates()) return std::move(*route);
    if (const auto all = problem_.operation->strategies(); ranked().empty() && all.size() == 1) {
      fail_for_refusal({all.front(), {}}, problem_, device_);
    }
    fail_for_obstacle();
  }

  void look_up() {
    generation_ = router_.table_.generation();
    stored_ = tuner_.store().find(problem_, device_);
    near_.reset();
    if (stored_) selector_.avoid_wrong_variants(stored_->record);
  }

  std::optional<Route> from_call_option() {
    if (query_.call.variant.empty()) return std::nullopt;
    const Variant pattern = parse_variant(*problem_.operation, query_.call.variant);
    const Proposals proposals = forced_variants(pattern, stored_, problem_, device_, "the call");
    if (proposals.empty()) fail_for_refusal(pattern, problem_, device_);
    if (auto route = selector_.first_of(proposals)) return route;
    fail_for_obstacle();
  }

  std::optional<Route> from_setting() {
    const auto pattern = parse_variant_setting(*problem_.operation, settings_.variant);
    if (!pattern) return std::nullopt;
    return selector_.first_of(forced_variants(*pattern, stored_, problem_, device_, "the runtime's variant setting"));
  }

  std::optional<Route> from_pin() {
    const Pins::Pin* pin = must_keep_bits() ? router_.pins_.find(key(), device_) : nullptr;
    is_pinned_ = pin != nullptr;
    const std::optional<Variant> pinned = is_pinned_ ? stored_variant(pin->first, problem_, device_) : std::nullopt;
    if (!pinned) return std::nullopt;
    Proposals proposals = is_tuned() ? measured_variants(*stored_, problem_, device_, 1) : Proposals();
    std::erase_if(proposals, [&](const Proposal& winner) { return winner.variant != pinned; });
    proposals.push_back(
        {*pinned, pin->second, "the first choice of this runtime, since another would change the bits"});
    return selector_.first_of(proposals);
  }

  std::optional<Route> from_measurements() {
    if (!is_tuned() && settings_.mode == Mode::tune && !leans_on_neighbour()) return {};
    if (!is_tuned()) return take(vetting_.trusted(near().keeping_up));
    if (auto route = take(measured_variants(*stored_, problem_, device_, 1))) return route;
    return selector_.first_of(vetting_.trusted(measured_variants(*stored_, problem_, device_, kMostRunnersUp)));
  }

  std::optional<Route> from_search() {
    why_untimed_ = reason_not_to_search();
    if (!why_untimed_.empty()) return std::nullopt;

    // A fault of the caller's earlier work must not be blamed on a candidate, nor that work be timed with it.
    work_.device.synchronize(query_.call.stream);
    make_room(work_.device, search_bytes(), query_.call.allocator);
    try {
      const TimingLock lock(work_.device, settings_, TimingLock::Waiter::call);
      look_up();  // whoever we waited for may have searched for this problem, or a neighbour
      if (auto route = from_measurements()) return route;
      if (!is_tuned())
        tuner_.search(work_, problem_, search::kCallEffort.within(query_.call.seconds), stored_,
                      {.arguments = query_.call.arguments});
    } catch (const Error& error) {
      if (!prevents_search(error)) throw;
      if (error.code() != ErrorCode::compile_error)
        retry_s_ = error.code() == ErrorCode::no_device ? kOccupiedS : kShortageS;
      why_untimed_ = fmt::format("the search could not run: {}", first_line(error.what()));
      return std::nullopt;
    } catch (const std::bad_alloc&) {
      why_untimed_ = "the search could not run: the host is out of memory";
      return std::nullopt;
    }
    look_up();
    why_untimed_ = kMeasuredCannotRun;
    return from_measurements();
  }

  /// Empty if there is none.
  std::string_view reason_not_to_search() {
    if (is_tuned()) return kMeasuredCannotRun;
    if (is_empty()) return "the problem is empty";
    if (!query_.call.why_unchecked.empty()) return query_.call.why_unchecked;
    if (query_.call.stands_in) return "a prepared operand could not be packed";
    if (!settings_.tunes()) return "lookup mode times nothing";
    if (query_.call.footprint_bytes) return "a search would need far more memory than these overlapping operands";
    if (own_estimate_us() < kTinyUs) return "the problem is too small to be worth tuning";
    if (works_in_background()) return "the problem is yet to be tuned in the background";
    tunes_after_capture_ = work_.device.is_capturing(query_.call.stream);
    if (tunes_after_capture_) return "nothing is timed under graph capture";
    return query_.only_explains ? "the first call will tune the problem" : "";
  }

  std::optional<Route> from_estimates() {
    Proposals proposals;
    auto stale =
        stored_ && !stored_->fresh ? stored_variant(stored_->record.winner().variant, problem_, device_) : std::nullopt;
    if (stale && stale->strategy->may_be_guessed(problem_)) {
      proposals.push_back({std::move(*stale), TUNED_ORIGIN_GUESS, "a stale winner, since " + why_untimed_});
    }
    const bool borrows_first = (settings_.mode == Mode::lookup && !is_empty()) || tunes_after_capture_;
    if (borrows_first) {
      for (Proposal& distant : distant_winners(tuner_.store(), problem_, device_)) {
        if (is_plausible(distant.variant)) proposals.push_back(std::move(distant));
      }
    }
    if (auto route = take(vetting_.trusted(proposals))) return route;
    proposals = guesses(ranked(), "the best guess, since " + why_untimed_);
    // The guesses may lack these, whose kernels are stored.
    for (Proposal& lagging : vetting_.trusted(near().lagging)) {
      const auto time_us = [&](const Proposal& proposal) { return estimate_us(proposal.variant); };
      const auto place = std::ranges::lower_bound(proposals, time_us(lagging), {}, time_us);
      proposals.insert(place, std::move(lagging));
    }
    if (auto route = take(proposals)) return route;
    if (auto route = selector_.first_of(vetting_.trusted(distant_winners(tuner_.store(), problem_, device_))))
      return route;

    const Variant fallback = problem_.operation->fallback(problem_, device_);
    if (refusal(fallback, problem_, device_)) return std::nullopt;
    return selector_.first_of({{fallback, TUNED_ORIGIN_FALLBACK, "the fallback"}});
  }

  /// The first that can be had. In the background, a stopgap runs while that is compiled.
  std::optional<Route> take(const Proposals& proposals) {
    constexpr std::size_t kMostGuesses = 8;
    auto wanted = works_in_background() ? selector_.first_to_compile(proposals) : std::nullopt;
    if (!wanted) return selector_.first_of(proposals);

    // A database may hold the kernels of these.
    Proposals others = distant_winners(tuner_.store(), problem_, device_);
    for (const Estimate& guess : std::span(ranked()).first(std::min(ranked().size(), kMostGuesses))) {
      others.push_back({guess.variant});
    }
    const bool will_stay = must_keep_bits() || work_.device.is_capturing(query_.call.stream);
    auto route = selector_.first_at_hand(router_.stopgaps_.rank(problem_, device_, wanted->first, others, will_stay));
    if (!route) return selector_.first_of(proposals);
    route->is_stopgap = !will_stay;
    wanted_ = std::move(wanted);
    return route;
  }

  void leave_to_background(Route& route) {
    const Variant serving = parse_variant(*problem_.operation, route.choice.variant);
    router_.stopgaps_.note(problem_, serving);
    background::Request request{problem_, wanted_ ? wanted_->first : serving};
    if (wanted_ && !must_keep_bits()) request.awaited = std::move(wanted_->second);
    const bool is_done = stored_ && is_settled(*stored_, problem_, device_, settings_.most_workspace_bytes());
    if (!is_done && !is_empty() && !query_.call.stands_in && !query_.call.footprint_bytes) {
      request.call_us = route.choice.time_us.value_or(own_estimate_us());
      request.needs_search = own_estimate_us() >= kTinyUs;
    }
    if (!request.needs_search && !request.awaited) return;
    route.ticket = router_.background_.add(work_.device, std::move(request));
    if (route.choice.origin == TUNED_ORIGIN_NEIGHBOUR && leans_on_neighbour())
      route.ticket->searcher->backlog().note_neighbour(problem_);
  }

  const Neighbours& near() {
    if (!near_) near_ = neighbours(tuner_.store(), problem_, device_, ranked());
    return *near_;
  }
  bool leans_on_neighbour() { return has_tuned_neighbour(tuner_.store(), problem_, device_, ranked()); }

  const std::vector<Estimate>& ranked() {
    if (!ranked_) ranked_ = router_.shortlists_.rank(problem_, device_, work_.device.id());
    return *ranked_;
  }

  [[nodiscard]] RouteKey key() const { return query_.key(work_.device); }
  /// A user's kernel has no guess worth running.
  [[nodiscard]] bool works_in_background() const {
    return settings_.mode == Mode::background && !is_own_kernel(problem_.operation->name());
  }
  [[nodiscard]] bool must_keep_bits() const { return works_in_background() && !problem_.operation->is_exact(problem_); }
  /// In tune mode a call ends the search that a background has begun, and strict mode asks for that.
  [[nodiscard]] bool is_tuned() const { return stored_ && stored_->is_tuned; }
  [[nodiscard]] bool is_empty() const { return std::ranges::count(problem_.extents, 0) > 0; }
  [[nodiscard]] bool is_miss() const {
    return !is_tuned() && !is_empty() && !query_.call.stands_in && query_.call.why_unchecked.empty();
  }
  /// An allocator may have what the driver lacks, and only asking it can tell.
  [[nodiscard]] bool limit_is_free_memory() const {
    return !query_.workspace_limit_bytes && !settings_.workspace_limit_bytes && query_.call.allocator == nullptr;
  }

  [[nodiscard]] int64_t workspace_limit_bytes() const {
    if (limit_is_free_memory()) return tuner_.workspace_limit_bytes(work_.device);
    return query_.workspace_limit_bytes.value_or(settings_.most_workspace_bytes());
  }

  /// Ample for a fixture, and for twice the workspace of any variant.
  [[nodiscard]] int64_t search_bytes() const {
    return static_cast<int64_t>(std::min(16 * problem_.operation->work(problem_).bytes + 0x1p29, 0x1p62));
  }
  [[nodiscard]] double estimate_us(const Variant& variant) const {
    return variant.strategy->estimate_us(problem_, device_, variant.config);
  }
  bool is_plausible(const Variant& variant) { return estimate_us(variant) <= kPlausible * own_estimate_us(); }
  /// The best of our own kernels, or 0. A vendor's estimate is only a limit, and its library may be absent.
  double own_estimate_us() {
    const auto own =
        std::ranges::find(ranked(), false, [](const auto& each) { return each.variant.strategy->needs_vendor(); });
    return own != ranked().end() ? own->time_us : 0;
  }

  std::shared_ptr<CallCounter> miss_counter() { return router_.miss_writer_.counter(problem_, work_.device); }

  [[noreturn]] void fail_for_obstacle() const {
    selector_.fail_for_obstacle(query_.borrowing_failed ? ErrorCode::out_of_memory : ErrorCode::unsupported);
  }

  [[noreturn]] void fail_untuned() {
    if (!query_.only_explains) ++*miss_counter();
    fail(ErrorCode::not_tuned, "strict mode: {} for {} on {}. To tune it, {}",
         !stored_         ? "no record is stored"
         : stored_->fresh ? "only an unfinished search is stored"
                          : "only a stale record is stored",
         to_string(problem_), device_.name, tuning_command(problem_, device_, settings_));
  }

  void log_choice(const Choice& choice) const {
    const std::string time = choice.time_us ? fmt::format(", {:.1f} us", *choice.time_us) : "";
    log_line(settings_.log_sink,
             fmt::format("{} on {}: {}{}: {}", to_string(problem_), device_.name, choice.variant, time, choice.reason));
  }

  static constexpr std::string_view kMeasuredCannotRun = "no measured variant can run";

  Router& router_;
  Tuner& tuner_;
  SideWork work_;
  const RouteQuery& query_;
  const Settings& settings_;
  const Problem& problem_;
  const DeviceInfo& device_;
  Selector selector_;
  Vetting vetting_;

  uint64_t generation_ = 0;
  std::optional<Stored> stored_;
  std::optional<std::vector<Estimate>> ranked_;
  std::optional<Neighbours> near_;
  bool is_pinned_ = false;
  std::optional<std::pair<Variant, Plan>> wanted_;  ///< in whose place a stopgap runs
  std::string why_untimed_;
  bool tunes_after_capture_ = false;
  std::optional<double> retry_s_;
};

std::shared_ptr<const Route> resolve_route(Router& router, Device& device, const RouteQuery& query) {
  while (true) {
    if (auto route = Resolver(router, device, query).resolve()) return route;
  }
}

}  // namespace tuned::internal
