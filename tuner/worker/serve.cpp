#include <unistd.h>

#include <utility>

#include "base/error.hpp"
#include "core/variant.hpp"
#include "worker/worker.hpp"
#include "workload/workload.hpp"

namespace tuned::internal::tuner {
namespace {

void report_result(const Channel& parent, const Calibration& result) {
  for (const auto& [variant, time_us, note, fingerprint] : result.record.candidates) {
    parent.send({"candidate", variant, time_us ? fmt::format("{}", *time_us) : "", note, fingerprint});
  }
  parent.send({"done", result.searched ? "1" : "0", result.record.complete ? "1" : "0"});
}

void report_error(const Channel& parent, ErrorCode code, const char* message) {
  parent.send({"error", std::to_string(static_cast<int>(code)), message});
}

}  // namespace

void serve(std::span<const Operation* const> operations, const DeviceInfo& device, const Calibrate& calibrate) {
  Channel parent(STDIN_FILENO);
  BrokenVariants broken;
  while (const std::optional<Words> line = parent.receive()) {
    const Words& words = *line;
    if (words.at(0) == "broken") {
      broken[words.at(1)] = words.at(2);
      continue;
    }
    try {
      CalibrateOptions options{.force = words.at(2) == "1", .exhaustive = words.at(3) == "1"};
      options.broken = std::exchange(broken, {});
      const Problem problem = parse_workload(words.at(1), operations).at(0).problem;
      options.on_running = [&](const Variant* variant) {
        if (variant == nullptr) {
          parent.send({"rest"});
          return;
        }
        const double estimate_us = variant->strategy->estimate_us(problem, device, variant->config);
        parent.send({"run", to_string(*variant), fmt::format("{}", estimate_us)});
      };
      report_result(parent, calibrate(problem, options));
    } catch (const Error& error) {
      report_error(parent, error.code(), error.what());
    } catch (const std::bad_alloc&) {
      report_error(parent, ErrorCode::out_of_memory, "the host is out of memory");
    }
  }
}

}  // namespace tuned::internal::tuner
