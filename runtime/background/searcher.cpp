#include "background/searcher.hpp"

#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>

#include "background/progress.hpp"
#include "base/process.hpp"
#include "base/text.hpp"
#include "core/problem_text.hpp"
#include "settings/log.hpp"

namespace tuned::internal::background {
namespace {

/// Ends a search in favour of other work.
struct Yield : std::exception {};

/// The program's work that is still queued on other streams would blur the first times.
void wait_for_quiet(Device& device, Stream stream) {
  constexpr double kPatienceS = 3;
  const std::unique_ptr<Stopwatch> stopwatch = device.make_stopwatch();
  for (const double end_s = steady_seconds() + kPatienceS; steady_seconds() < end_s; check_interrupt()) {
    stopwatch->time(stream, 1, 0, [] {});
    device.synchronize(stream);
    if (!stopwatch->read().value().is_blurred) return;
  }
}

}  // namespace

/// One problem's search, from where the stored one ended until it is done or gives way.
class Searcher::Turn {
 public:
  Turn(Searcher& searcher, const Request& request, const std::optional<Stored>& earlier)
      : searcher_(searcher),
        tuner_(*searcher.tuner_),
        task_{request.problem, tuner_.store().probed_info(*searcher.device_), search::kBackgroundEffort,
              request.variant},
        limit_bytes_(tuner_.settings().most_workspace_bytes()),
        outcomes_(earlier ? resume(earlier->record, task_) : search::Outcomes()),
        saved_times_(count_times(outcomes_)),
        courier_(tuner_, *searcher.device_, searcher.relay_, searcher.threads(), [this] { meanwhile(); }),
        bench_(request.problem, limit_bytes_, courier_) {}

  /// Throws Yield, or what ended the search.
  void run() {
    const double start_s = tuner_.clock()();
    search::Result result;
    try {
      result = search::find_fastest(task_, bench_, outcomes_);
    } catch (...) {
      save_progress();
      throw;
    }
    if (!result.complete) mark_blurred(result, bench_);
    if (!searcher_.is_done(task_.problem)) {  // by another process
      tuner_.conclude(courier_.kernels(), task_, result, limit_bytes_, tuner_.clock()() - start_s);
    }
  }

 private:
  void meanwhile() {
    constexpr double kBetweenLooksS = 0.2;
    constexpr double kBetweenSavesS = 2;
    searcher_.check_for_end();
    const double now_s = steady_seconds();
    if (now_s - looked_s_ < kBetweenLooksS) return;
    looked_s_ = now_s;
    if (searcher_.backlog_.has_awaited() || searcher_.backlog_.is_overtaken(task_.problem) ||
        searcher_.is_done(task_.problem)) {
      throw Yield();
    }
    if (now_s - saved_s_ >= kBetweenSavesS) save_progress();
  }

  void save_progress() {
    saved_s_ = steady_seconds();
    const std::size_t times = count_times(outcomes_);
    const auto result = times != saved_times_ ? interim_result(outcomes_, task_, bench_) : std::nullopt;
    if (!result) return;
    saved_times_ = times;
    tuner_.save_progress(courier_.kernels(), task_, *result, limit_bytes_);
    if (result->outcomes.front().variant != task_.incumbent)
      searcher_.hooks_.on_change(task_.problem, *searcher_.device_);
  }

  Searcher& searcher_;
  Tuner& tuner_;
  search::Task task_;
  int64_t limit_bytes_;
  search::Outcomes outcomes_;
  std::size_t saved_times_;
  double saved_s_ = steady_seconds();
  double looked_s_ = steady_seconds();
  Courier courier_;
  SlicedBench bench_;
};

Searcher::Searcher(Tuner& tuner, Device& device, Hooks hooks)
    : tuner_(&tuner),
      device_(&device),
      hooks_(std::move(hooks)),
      backlog_(2 * tuner.settings().most_routes),
      relay_(tuner, device),
      stop_at_exit_([this](Chore::Occasion occasion) {
        if (occasion == Chore::Occasion::exit && close()) join();
        return is_awake_.load();
      }) {}

void Searcher::finish() {
  if (backlog_.pending() == 0) return;
  const auto end_hurry = [](Searcher* searcher) {
    if (--searcher->finishers_ == 0) searcher->backlog_.hurry(false);
  };
  ++finishers_;
  const std::unique_ptr<Searcher, decltype(end_hurry)> hurrying(this, end_hurry);
  const bool is_alive = device_->enter([&] {
    const SideWork work = tuner_->begin_side_work(*device_);
    const Stream stream = work.side_stream->stream();
    wait_for_quiet(*device_, stream);
    for (backlog_.hurry(true); backlog_.is_hurried() && !is_stopped_; check_interrupt()) {
      if (!is_awake_ && !wake()) fail(ErrorCode::out_of_memory, "no thread could be started");
      relay_.drive(stream);
    }
  });
  if (!is_alive) backlog_.clear();
}

Searcher::~Searcher() {
  close();
  join();
}

bool Searcher::close() noexcept {
  is_stopped_ = true;
  return relay_.close();
}

void Searcher::join() noexcept {
  const std::scoped_lock lock(thread_mutex_);
  if (thread_) pthread_join(*thread_, nullptr);
  thread_.reset();
}

bool Searcher::wake() noexcept {
  const std::unique_lock lock(thread_mutex_, std::try_to_lock);
  if (!lock || is_stopped_ || is_awake_.exchange(true)) return true;
  if (thread_) pthread_join(*thread_, nullptr);  // it has done all but return
  stop_at_exit_.wake();
  const auto run = [](void* searcher) -> void* {
    static_cast<Searcher*>(searcher)->work();
    return nullptr;
  };
  thread_ = start_thread(run, this);
  if (!thread_) is_awake_ = false;
  return thread_.has_value();
}

void Searcher::work() noexcept {
  // Linux keeps a priority for each thread, and the compiler's threads inherit it.
  constexpr int kNiceness = 10;
  const auto self = static_cast<id_t>(gettid());
  setpriority(PRIO_PROCESS, self, getpriority(PRIO_PROCESS, self) + kNiceness);
  const std::function<bool()> is_stopped = [this] { return is_stopped_.load(); };
  const Interruptible interruptible(is_stopped);
  try {
    while (!is_stopped_ && (load_awaited_plans() || search_most_used())) {
    }
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): a later call wakes another thread
  }
  is_awake_ = false;
}

bool Searcher::load_awaited_plans() {
  const std::vector<Request> requests = backlog_.take_awaited();
  if (requests.empty()) return false;
  std::vector<Plan> plans;
  plans.reserve(requests.size());
  for (const Request& request : requests) plans.push_back(request.awaited.value());
  Courier courier(*tuner_, *device_, relay_, threads(), [this] { check_for_end(); });
  courier.compile(plans);
  const auto tell_calls = [&] {
    for (const Request& request : requests) {
      if (courier.kernels().has_at_once(*request.awaited)) hooks_.on_change(request.problem, *device_);
    }
  };
  try {
    courier.link(plans);
  } catch (...) {
    tell_calls();  // the next call loads them itself
    throw;
  }
  tell_calls();
  return true;
}

bool Searcher::search_most_used() {
  const std::optional<Request> request = backlog_.most_used();
  if (!request) return false;
  const Problem& problem = request->problem;
  const bool is_begun = tuner_->store().find(problem, device_->info()).has_value();
  if (is_begun || !hooks_.has_neighbour(problem, *device_) || !backlog_.note_neighbour(problem)) {
    if (!is_done(problem) && !search(*request)) return true;
    is_done(problem) ? backlog_.remove(problem) : backlog_.put_off(problem);
  }
  hooks_.on_change(problem, *device_);
  return true;
}

bool Searcher::search(const Request& request) {
  try {
    Turn(*this, request, tuner_->store().find(request.problem, device_->info())).run();
  } catch (const Yield&) {
    return false;
  } catch (const std::exception& failure) {
    const auto* error = dynamic_cast<const Error*>(&failure);
    if (error != nullptr && error->code() == ErrorCode::interrupted) throw;
    // The program meets a fault of the device itself.
    if (tuner_->settings().log && (error == nullptr || error->code() != ErrorCode::device_error)) {
      log_line(tuner_->settings().log_sink,
               fmt::format("{} on {}: the search could not run: {}", to_string(request.problem), device_->info().name,
                           first_line(failure.what())));
    }
  }
  return true;
}

bool Searcher::is_done(const Problem& problem) {
  const std::optional<Stored> stored = tuner_->store().find(problem, device_->info());
  return stored && is_settled(*stored, problem, device_->info(), tuner_->settings().most_workspace_bytes());
}

void Searcher::check_for_end() {
  const bool is_idle = relay_.idle_s() > patience_s_;
  if (is_idle) patience_s_ *= 2;
  if (is_idle || is_stopped_) fail(ErrorCode::interrupted, "the search has no calls to run in");
}

int Searcher::threads() const {
  const int all = tuner_->settings().threads;
  return finishers_ > 0 ? all : std::max(all / 2, 1);
}

}  // namespace tuned::internal::background
