#include "probe/probe.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "cache/database.hpp"
#include "commands/commands.hpp"
#include "dispatch/dispatcher.hpp"
#include "select/catalog.hpp"
#include "select/devices.hpp"
#include "show/output.hpp"
#include "show/progress.hpp"
#include "store/records.hpp"
#include "tuning/timing_lock.hpp"
#include "workload/json.hpp"

namespace tuned::internal::tuner {
namespace {

/// The probe's kernels serve no call, so their cubins stay out of the database.
std::vector<cache::Reading> measure(const Target& target, Settings settings) {
  settings.database = cache::Database::kInMemory;
  Dispatcher dispatcher(std::move(settings));
  const OpenTarget open(target);
  Device& device = open.device();
  const TimingLock lock(device, dispatcher.settings(), TimingLock::Waiter::calibration);
  return probing::measure(device, [&](Plan plan) { return dispatcher.link(device, std::move(plan)); });
}

/// Of a device's current probe, or 0.
int64_t created_us(const std::vector<cache::Probe>& probes, const cache::DeviceKey& device) {
  const auto found = std::ranges::find(probes, device, &cache::Probe::device);
  return found != probes.end() ? found->created_us : 0;
}

Json to_json(const cache::Probe& probe) {
  Json readings;
  for (const auto& [subject, metric, value] : probe.readings) readings[subject][metric] = value;
  return {{"device", probe.device.name},
          {"architecture", probe.device.architecture},
          {"processors", probe.device.processors},
          {"created_us", probe.created_us},
          {"readings", readings}};
}

/// Empty for nothing.
std::string cell(std::optional<double> number) { return number ? format_number(*number) : ""; }

void print_tables(const cache::Probe& probe) {
  using namespace probing;
  const std::optional<double> theoretical = probe.find(kTheoretical, kBandwidth);
  Table arithmetic({{"arithmetic"}, {"10^12/s", true}, {"latency, cycles", true}, {"latency, ns", true}});
  Table memory({{"memory"}, {"GB/s", true}, {"of theoretical", true}});
  Table launches({{"empty kernel"}, {"time", true}});
  for (const auto& [subject, metric, value] : probe.readings) {
    if (metric == kThroughput) {
      arithmetic.add({subject, format_number(value), cell(probe.find(subject, kLatencyCycles)),
                      cell(probe.find(subject, kLatencyNs))});
    } else if (metric == kBandwidth) {
      memory.add(
          {subject, format_number(value), theoretical ? fmt::format("{:.0f}%", 100 * value / *theoretical) : ""});
    } else if (metric == kTime) {
      launches.add({subject, format_time(value)});
    }
  }
  print(printable(fmt::format("{} ({}), {} processors at {} GHz", probe.device.name, probe.device.architecture,
                              probe.device.processors, cell(probe.find(kClock, kFrequency)))));
  for (const Table* table : {&arithmetic, &memory, &launches}) {
    if (table->is_empty()) continue;
    print("");
    table->print();
  }
}

void print_probes(const std::vector<cache::Probe>& probes, bool as_json) {
  Json items;
  for (const cache::Probe& probe : probes) {
    if (!as_json && &probe != probes.data()) print("");
    as_json ? items.push_back(to_json(probe)) : print_tables(probe);
  }
  if (as_json) print(json_lines(items));
}

}  // namespace

void probe(const Options& options) {
  if (options.devices.empty()) throw UsageError("say what to probe: --device 0, --device all or --device cpu");
  const std::vector<Target> targets = one_of_each_model(find_targets(options.devices));
  const Settings settings = settings_for(options);
  cache::Database database(settings.database, cache::Database::Access::writable);
  const std::vector<cache::Probe> earlier = database.probes();

  std::vector<cache::Probe> probes;
  try {
    ProgressBar bar(targets.size());
    for (const Target& target : targets) {
      bar.show(target.info.name);
      const cache::DeviceKey device = device_key(target.info);
      probes.push_back({device, creation_time_us(created_us(earlier, device)), measure(target, settings)});
      database.add_probe(probes.back());
      bar.advance();
    }
  } catch (...) {
    print_probes(probes, options.json);
    throw;
  }
  print_probes(probes, options.json);
}

}  // namespace tuned::internal::tuner
