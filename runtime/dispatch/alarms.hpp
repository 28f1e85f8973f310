#pragma once

#include <atomic>
#include <list>
#include <string>

#include "base/mutex.hpp"
#include "core/device.hpp"
#include "core/problem.hpp"
#include "settings/log.hpp"

namespace tuned::internal {

/// The words by which queued work asks for its plan's warning: one for each kind of problem on each device, and so one
/// warning. Thread-safe.
class Alarms {
 public:
  /// For Bindings::alarm. It outlives this object, since a graph may. Null if there is no memory for it.
  uint32_t* word_for(const Problem& problem, Device& device, std::string_view warning);

  /// Gives the warnings that have been asked for on a device. It waits for nothing.
  void report(const Device& device, const LogSink& sink);

 private:
  struct Alarm {
    Problem problem;
    uint64_t device_id;
    uint32_t* word;
    std::string message;
    Alarm* older;
    std::atomic<bool> was_reported = false;
  };

  Mutex mutex_;
  std::list<Alarm> alarms_;
  std::atomic<Alarm*> newest_ = nullptr;  ///< so that warm calls walk them without the mutex
};

}  // namespace tuned::internal
