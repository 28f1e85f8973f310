#include "matmul/shared/transposing.hpp"

#include <utility>

#include "matmul/problem.hpp"

namespace tuned::internal::matmul {
namespace {

bool has_more_cols(const Problem& problem) { return shape_of(problem).m < shape_of(problem).n; }

Layout flipped(Layout layout) { return layout == Layout::row ? Layout::col : Layout::row; }

bool is_transposed(const Problem& problem, const Config& config) {
  return has_more_cols(problem) && config.value_or("transpose", 1) != 0;
}

Problem posed(Problem problem, const Config& config) {
  if (!is_transposed(problem, config)) return problem;
  MatmulKind kind = kind_of(problem);
  std::swap(kind.a, kind.b);
  std::swap(kind.a_bits, kind.b_bits);
  std::swap(kind.a_broadcast, kind.b_broadcast);
  std::swap(kind.a_prepared, kind.b_prepared);
  kind.ring_axes = (kind.ring_axes & IntegerRing::kByBatch) |
                   ((kind.ring_axes & IntegerRing::kByRow) != 0 ? IntegerRing::kByCol : 0) |
                   ((kind.ring_axes & IntegerRing::kByCol) != 0 ? IntegerRing::kByRow : 0);
  kind.a_layout = flipped(std::exchange(kind.b_layout, flipped(kind.a_layout)));
  problem.kind = Kind::of(kind);
  std::swap(problem.extents[0], problem.extents[1]);
  return problem;
}

void transpose(const Bindings& bindings, const std::function<void(const Bindings&)>& then) {
  const auto& call = bindings.as<Arguments>();
  const Arguments turned{call.b.transposed(), call.a.transposed(), call.output.transposed(), call.pack_cols,
                         call.pack_rows};
  then({&turned, bindings.workspace, {bindings.packed[1], bindings.packed[0]}, bindings.alarm});
}

}  // namespace

Axis transpose_axis() { return {"transpose", {0, 1}}; }

Refusal TransposingStrategy::declines(const Problem& problem, const DeviceInfo& device) const {
  return inner_->declines(posed(problem, {}), device);
}

Refusal TransposingStrategy::rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  if (config.value_or("transpose", 0) != 0 && !has_more_cols(problem)) return "only a problem with m < n is transposed";
  return inner_->rejects(posed(problem, config), device, config);
}

double TransposingStrategy::estimate_us(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  return inner_->estimate_us(posed(problem, config), device, config);
}

std::optional<Demand> TransposingStrategy::demand(const Problem& problem, const DeviceInfo& device,
                                                  const Config& config) const {
  return inner_->demand(posed(problem, config), device, config);
}

std::optional<Plan> TransposingStrategy::plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                              int64_t workspace_limit_bytes) const {
  std::optional<Plan> inner = inner_->plan(posed(problem, config), device, config, workspace_limit_bytes);
  if (!inner || !is_transposed(problem, config)) return inner;
  Plan plan;
  plan.append(*inner, transpose);
  plan.packings = {inner->packings[1], inner->packings[0]};
  for (auto& packing : plan.packings) {
    if (packing) packing->steps = plan.adopt(*inner, packing->steps, transpose);
  }
  return plan;
}

}  // namespace tuned::internal::matmul
