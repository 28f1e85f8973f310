#include "store/miss_writer.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/process.hpp"
#include "settings/log.hpp"

namespace tuned::internal {

MissWriter::MissWriter(Misses& misses, Store& store, const Settings& settings)
    : misses_(&misses), store_(&store), settings_(&settings), chore_([this](Chore::Occasion occasion) {
        const std::scoped_lock lock(mutex_);
        occasion == Chore::Occasion::exit ? save(Occasion::exit) : tick();
        return true;
      }) {}

MissWriter::~MissWriter() {
  const std::scoped_lock lock(mutex_);
  if (started_in_ == process_generation()) save(Occasion::at_once);
}

std::shared_ptr<CallCounter> MissWriter::counter(const Problem& problem, const Device& device) {
  if (settings_->database == cache::Database::kInMemory && !settings_->log) return misses_->counter(problem, device);
  if (started_in_ != process_generation()) start_in_this_process();
  std::shared_ptr<CallCounter> calls = misses_->counter(problem, device);
  has_news_ = true;
  if (!saves_at_once_ || *calls != 0) return calls;

  // Each write waits for the disk. Among thousands of new shapes, most are left to the next.
  constexpr double kFreeWaitS = 2;
  constexpr double kShareOfTime = 0.1;
  const std::scoped_lock lock(mutex_);
  const double start_s = steady_seconds();
  if (waited_s_ <= kFreeWaitS + kShareOfTime * (start_s - started_s_)) {
    ++*calls;  // the call that is about to run, which will count itself
    save(Occasion::at_once);
    --*calls;
    waited_s_ += steady_seconds() - start_s;
  }
  return calls;
}

void MissWriter::start_in_this_process() {
  const std::scoped_lock lock(mutex_);
  if (started_in_ == process_generation()) return;
  if (started_in_ != 0) misses_->save([](const Misses::Unsaved&) { return true; });
  saves_at_once_ = settings_->database != cache::Database::kInMemory && is_forked_child();
  started_s_ = steady_seconds();
  waited_s_ = 0;
  started_in_ = process_generation();
  chore_.wake();
}

/// A new problem is saved within a second, and mere counts ever more rarely.
void MissWriter::tick() {
  constexpr int kLongestPauseTicks = 30;
  if (!has_news_.exchange(false) && ++idle_ticks_ < pause_ticks_) return;
  idle_ticks_ = 0;
  pause_ticks_ = std::min(2 * pause_ticks_, kLongestPauseTicks);
  save(Occasion::now_and_then);
}

void MissWriter::save(Occasion occasion) noexcept {
  // While this waits for another process, no cold call can use any database.
  constexpr int kBriefPatienceMs = 50;
  const auto patience_ms = occasion == Occasion::now_and_then ? std::optional(kBriefPatienceMs) : std::nullopt;
  try {
    misses_->save([&](const Misses::Unsaved& unsaved) {
      if (store_->add_misses(unsaved.rows, patience_ms)) return true;
      if (!settings_->log) return false;
      // After main() has returned, whatever a callback refers to may be gone.
      log_line(occasion == Occasion::exit ? LogSink() : settings_->log_sink,
               fmt::format("misses: {}", unsaved.workload));
      return true;
    });
  } catch (const std::exception&) {  // NOLINT(bugprone-empty-catch): memory ran out, and the calls stay unsaved
  }
}

}  // namespace tuned::internal
