#include "dispatch/router.hpp"

#include "dispatch/resolver.hpp"

namespace tuned::internal {

Router::Router(Settings settings, Clock clock)
    : tuner_(std::move(settings), std::move(clock),
             [this](const Problem& problem, const Device& device) {
               table_.forget(problem, device.id());
               misses_.forget(problem, device.id());
             }),
      background_(tuner_, {.on_change = [this](const Problem& problem,
                                               const Device& device) { table_.forget(problem, device.id()); },
                           .has_neighbour =
                               [this](const Problem& problem, const Device& device) {
                                 const DeviceInfo& info = tuner_.store().probed_info(device);
                                 return has_tuned_neighbour(tuner_.store(), problem, info,
                                                            shortlists_.rank(problem, info, device.id()));
                               }}) {}

Calibration Router::calibrate(Device& device, const Problem& problem, const CalibrateOptions& options) {
  Calibration calibration = tuner_.calibrate(device, problem, options);
  background_.remove(device, problem);
  pins_.remove(problem, device.info());
  table_.forget(problem, device.id());
  return calibration;
}

bool Router::serves(const Route& route, Device& device, const RouteQuery& query) const {
  const auto& limit_bytes = query.workspace_limit_bytes;
  if (limit_bytes && route.program->plan().workspace_bytes > *limit_bytes) return false;
  if (route.is_cramped && query.call.allocator != nullptr) return false;
  if (route.until_s && tuner_.clock()() >= *route.until_s) return false;
  if (route.ticket && !route.ticket->is_valid()) return false;
  if (route.is_stopgap) return !device.is_capturing(query.call.stream);
  return !route.only_under_capture || device.is_capturing(query.call.stream);
}

std::shared_ptr<const Route> Router::resolve(Device& device, const RouteQuery& query) {
  const double start_s = tuner_.clock()();
  std::shared_ptr<const Route> route = resolve_route(*this, device, query);
  tuner_.counters().waited_s += tuner_.clock()() - start_s;
  return route;
}

}  // namespace tuned::internal
