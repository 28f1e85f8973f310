#pragma once

#include <sys/types.h>

#include <functional>
#include <optional>
#include <span>

#include "dispatch/dispatcher.hpp"
#include "worker/channel.hpp"

namespace tuned::internal::tuner {

using Words = std::vector<std::string>;

/// Calibrates on one device in a child process, so that a candidate which crashes, faults the GPU or hangs costs only
/// itself: the search starts again in a new child, and records it as failed. Otherwise one child serves every problem,
/// and keeps its compiled kernels. It ends with the thread that started it.
class Worker {
 public:
  /// `command` is a program that calls serve(). A run hangs if it takes `patience_s` longer than 100 times its
  /// estimate.
  Worker(Words command, DeviceInfo device, double patience_s = 30);
  Worker(const Worker&) = delete;
  Worker& operator=(const Worker&) = delete;
  ~Worker();

  /// As Dispatcher::calibrate(), with as much of the record as a summary needs. Throws internal_error if the child dies
  /// outside a candidate, or if candidates keep failing.
  Calibration calibrate(const Problem& problem, const CalibrateOptions& options);

 private:
  /// Nothing if a candidate ended the child, which is then added to `options.broken`.
  std::optional<Calibration> attempt(const Problem& problem, CalibrateOptions& options);
  void start();
  /// Says how the child ended.
  std::string stop();

  Words command_;
  DeviceInfo device_;
  double patience_s_;
  pid_t child_ = 0;
  std::optional<Channel> channel_;
};

using Calibrate = std::function<Calibration(const Problem&, const CalibrateOptions&)>;

/// The child's side: does the jobs that come on stdin, until that ends.
void serve(std::span<const Operation* const> operations, const DeviceInfo& device, const Calibrate& calibrate);

}  // namespace tuned::internal::tuner
