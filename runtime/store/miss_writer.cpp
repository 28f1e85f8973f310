#include "store/miss_writer.hpp"

#include <fmt/core.h>
#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/parallel.hpp"
#include "settings/log.hpp"

namespace tuned::internal {
namespace {

bool start_thread(void* (*run)(void*)) {
  const SignalsBlocked blocked;
  pthread_t thread{};
  const bool started = pthread_create(&thread, nullptr, run, nullptr) == 0;
  if (started) pthread_detach(thread);
  return started;
}

}  // namespace

/// The writers that this process has started.
struct MissWriter::Roster {
  std::mutex mutex;  ///< held while saving, so that neither an exit nor a fork happens in the middle of it
  std::set<MissWriter*> writers;
  bool has_thread = false;
  bool is_exiting = false;
};

MissWriter::Roster& MissWriter::roster() {
  static auto* const roster = [] {
    auto* const made = new Roster;  // leaked, since the thread may wake while the process exits
    const auto in_child = [] {
      Roster& inherited = MissWriter::roster();
      inherited.writers.clear();
      inherited.has_thread = false;
      inherited.mutex.unlock();
    };
    pthread_atfork([] { MissWriter::roster().mutex.lock(); }, [] { MissWriter::roster().mutex.unlock(); }, in_child);
    std::atexit(save_at_exit);
    return made;
  }();
  return *roster;
}

MissWriter::MissWriter(Misses& misses, Store& store, const Settings& settings)
    : misses_(&misses), store_(&store), settings_(&settings) {}

MissWriter::~MissWriter() {
  if (started_by_ != getpid()) return;
  const std::scoped_lock lock(roster().mutex);
  roster().writers.erase(this);
  save(Occasion::destruction);
}

void MissWriter::start() {
  if (settings_->database == cache::Database::kInMemory && !settings_->log) return;
  const pid_t process = getpid();
  const pid_t earlier = started_by_.exchange(process);
  if (earlier == process) return;

  Roster& all = roster();
  const std::scoped_lock lock(all.mutex);
  if (earlier != 0) misses_->save([](const Misses::Unsaved&) { return true; });
  if (all.is_exiting) return;
  all.writers.insert(this);
  all.has_thread = all.has_thread || start_thread([](void*) -> void* {
                     keep_saving();
                     return nullptr;
                   });
}

void MissWriter::keep_saving() {
  constexpr unsigned kLongestPauseS = 30;
  Roster& all = roster();
  for (unsigned pause_s = 1;; pause_s = std::min(2 * pause_s, kLongestPauseS)) {
    sleep(pause_s);
    const std::scoped_lock lock(all.mutex);
    all.has_thread = !all.writers.empty();
    if (!all.has_thread) return;
    for (MissWriter* writer : all.writers) writer->save(Occasion::now_and_then);
  }
}

void MissWriter::save_at_exit() {
  Roster& all = roster();
  const std::scoped_lock lock(all.mutex);
  for (MissWriter* writer : all.writers) writer->save(Occasion::exit);
  all.writers.clear();
  all.is_exiting = true;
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
