#include "show/summary.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "core/operation.hpp"
#include "select/catalog.hpp"
#include "workload/workload.hpp"

namespace tuned::internal::tuner {

std::string strategy_of(const cache::Candidate& candidate) {
  return candidate.variant.substr(0, candidate.variant.find('{'));
}

std::string name_of(const cache::ProblemKey& key) {
  if (const auto problem = stored_problem(key)) return to_string(*problem);
  return fmt::format("{} {} {} ({})", key.operation, key.dtype, key.shape, key.kind);
}

std::string name_of(const cache::Record& record) {
  return fmt::format("{} on {}", name_of(record.problem), record.device.name);
}

JsonObject json_of(const cache::DeviceKey& device, const cache::ProblemKey& key) {
  const std::optional<Problem> problem = stored_problem(key);
  return JsonObject()
      .add_text("device", device.name)
      .add_text("architecture", device.architecture)
      .add("processors", std::to_string(device.processors))
      .add_text("operation", key.operation)
      .add_text("dtype", key.dtype)
      .add_text("shape", key.shape)
      .add("problem", problem ? workload_json(WorkloadEntry{*problem}) : "null");
}

Summary::Summary(const cache::Record& record, std::span<const cache::Probe> probes)
    : record_(&record),
      problem_(stored_problem(record.problem)),
      is_stale_(state_of(record) == State::stale),
      roofline_(record, problem_, probes) {
  const double time_us = record.winner().time_us.value();
  if (time_us == 0) return;
  if (problem_) tera_ops_per_s_ = problem_->operation->work(*problem_).operations / time_us / 1e6;

  // The candidates are in the order of their times.
  const auto rival = std::ranges::find_if(record.candidates, [&](const cache::Candidate& candidate) {
    return candidate.time_us && strategy_of(candidate) != strategy_of(record.winner());
  });
  if (rival == record.candidates.end()) return;
  rival_ = &*rival;
  gain_ = rival->time_us.value() / time_us;
}

std::vector<Table::Column> Summary::columns() {
  return {{"device"}, {"problem"},     {"winner"},           {"time", true},     {"TOP/s", true},
          {"gain"},   {"bytes", true}, {"operations", true}, {"share of limit"}, {"remarks"}};
}

std::vector<std::string> Summary::cells() const {
  return {record_->device.name,
          problem_text(),
          record_->winner().variant,
          format_time(record_->winner().time_us.value()),
          tera_ops_per_s_ ? format_number(*tera_ops_per_s_) : "-",
          gain_ ? fmt::format("{:.2f}x over {}", *gain_, strategy_of(*rival_)) : "-",
          roofline_.bytes(),
          roofline_.operations(),
          roofline_.share(),
          remarks()};
}

JsonObject Summary::json() const {
  return json_of(record_->device, record_->problem)
      .add_text("variant", record_->winner().variant)
      .add("time_us", json_number(record_->winner().time_us))
      .add("tera_ops_per_s", json_number(tera_ops_per_s_))
      .add("gain", json_number(gain_))
      .add("gain_over", rival_ != nullptr ? json_string(strategy_of(*rival_)) : "null")
      .add("limit", roofline_.json())
      .add("stale", !problem_   ? "null"
                    : is_stale_ ? "true"
                                : "false")
      .add("complete", record_->complete ? "true" : "false");
}

std::string Summary::remarks() const {
  std::string text = is_stale_ ? "stale" : "";
  if (!record_->complete) append_item(text, "cut short");
  return text;
}

}  // namespace tuned::internal::tuner
