#pragma once

#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "cache/record.hpp"
#include "core/call.hpp"
#include "core/variant.hpp"
#include "dispatch/settings.hpp"

namespace tuned::internal {

/// What serves a call, and why.
struct Choice {
  std::string variant;
  tuned_origin origin = TUNED_ORIGIN_GUESS;
  std::string reason;
  std::optional<double> time_us;  ///< as measured for this very problem
  int64_t workspace_bytes = 0;    ///< what a caller must pass, at any alignment
};

/// Why each must not be run, by its text.
using BrokenVariants = std::map<std::string, std::string>;

struct CalibrateOptions {
  bool force = false;
  bool exhaustive = false;
  /// Told of each variant before it is tried, on the calling thread.
  std::function<void(const std::string& variant)> on_candidate{};
  const void* arguments = nullptr;  ///< of a call, for an operation that tunes on copies of them
  /// Told of a variant whenever the search begins to run it, and of null once that has ended without harm.
  std::function<void(const Variant*)> on_running{};
  BrokenVariants broken{};  ///< these are recorded as faulted
};

struct Calibration {
  cache::Record record;
  bool searched = false;  ///< false if it was stored already
  /// Why the record is in memory only, if the writable database failed.
  std::optional<std::string> storage_fault;
};

struct Miss {
  Problem problem;
  int64_t calls = 0;
  std::shared_ptr<const Operation> owner{};  ///< keeps the operation of a user's kernel alive
};

/// Seconds on a clock that never goes back.
using Clock = std::function<double()>;

/// Takes a call to its plan: from memory, a database, a neighbour, a search or a guess. Thread-safe.
class Dispatcher {
 public:
  explicit Dispatcher(Settings settings);
  /// Searches keep their budgets by `clock`.
  Dispatcher(Settings settings, Clock clock);
  ~Dispatcher();

  [[nodiscard]] const Settings& settings() const;

  /// Queues the call. False, with nothing queued, if a prepared operand could not be packed.
  [[nodiscard]] bool run(Device& device, const Call& call);
  /// Finds the plan as `run` does, and does not run it.
  Choice choose(Device& device, const Call& call);
  /// Like `choose`, but it never tunes, and changes no later choice.
  Choice explain(Device& device, const Call& call);
  /// Tunes exactly this problem unless a fresh, complete record is stored, and loads the winner.
  Calibration calibrate(Device& device, const Problem& problem, const CalibrateOptions& options);
  /// Loads a plan that is not tuned, such as a check of operands. After the first time that is cheap.
  Program link(Device& device, Plan plan);

  /// The problems that ran untuned, the most called first.
  [[nodiscard]] std::vector<Miss> misses() const;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace tuned::internal
