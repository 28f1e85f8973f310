#include "matmul/shared/transposing.hpp"

#include <utility>

#include "matmul/problem.hpp"

namespace tuned::internal::matmul {
namespace {

constexpr int64_t kWidest = 64;

bool is_wide(const Problem& problem) { return shape_of(problem).m < shape_of(problem).n; }

Layout flipped(Layout layout) { return layout == Layout::row ? Layout::col : Layout::row; }

Problem tall(Problem problem) {
  if (!is_wide(problem)) return problem;
  MatmulKind kind = kind_of(problem);
  std::swap(kind.a, kind.b);
  std::swap(kind.a_bits, kind.b_bits);
  std::swap(kind.a_broadcast, kind.b_broadcast);
  std::swap(kind.a_prepared, kind.b_prepared);
  kind.a_layout = flipped(std::exchange(kind.b_layout, flipped(kind.a_layout)));
  problem.kind = Kind::of(kind);
  std::swap(problem.extents[0], problem.extents[1]);
  return problem;
}

void transpose(std::vector<Step>& steps) {
  for (Step& step : steps) {
    auto& bind = std::get<KernelStep>(step).bind;
    bind = [inner = bind](const Bindings& bindings, Launch& launch) {
      const auto& call = bindings.as<Arguments>();
      Arguments turned{call.b.transposed(), call.a.transposed(), call.output, call.pack_cols, call.pack_rows};
      turned.output.c = call.output.c.transposed();
      turned.output.addend = call.output.addend.transposed();
      inner({&turned, bindings.workspace, {bindings.packed[1], bindings.packed[0]}}, launch);
    };
  }
}

}  // namespace

Refusal TransposingStrategy::declines(const Problem& problem, const DeviceInfo& device) const {
  if (const Refusal reason = inner_->declines(tall(problem), device)) return reason;
  if (shape_of(tall(problem)).n > kWidest) return "both m and n are above 64";
  return {};
}

Refusal TransposingStrategy::rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  return inner_->rejects(tall(problem), device, config);
}

double TransposingStrategy::estimate_us(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  return inner_->estimate_us(tall(problem), device, config);
}

std::optional<Demand> TransposingStrategy::demand(const Problem& problem, const DeviceInfo& device,
                                                  const Config& config) const {
  return inner_->demand(tall(problem), device, config);
}

std::optional<Plan> TransposingStrategy::plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                              int64_t workspace_limit_bytes) const {
  std::optional<Plan> plan = inner_->plan(tall(problem), device, config, workspace_limit_bytes);
  if (!plan || !is_wide(problem)) return plan;
  transpose(plan->steps);
  std::swap(plan->packings[0], plan->packings[1]);
  for (auto& packing : plan->packings) {
    if (packing) transpose(packing->steps);
  }
  return plan;
}

}  // namespace tuned::internal::matmul
