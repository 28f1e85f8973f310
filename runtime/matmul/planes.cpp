#include "matmul/planes.hpp"

#include "matmul/core.hpp"
#include "matmul/cost.hpp"
#include "matmul/finish.hpp"
#include "matmul/pack.hpp"

namespace tuned::internal::matmul {
namespace {

/// The kernels count rows, steps and tiles in 32 bits; these limits also keep byte counts far from 2^63.
constexpr int64_t kLongestPanel = int64_t{1} << 22;
bool counts_fit(const Shape& panel, int64_t layers) {
  return std::max(panel.m, panel.n) <= kLongestPanel &&
         product_of(panel.batch, ceil_div(panel.m, 16) + 1, ceil_div(panel.n, 8) + 1, layers) < 0x1p30;
}

/// The workspace: A's planes, B's planes, and then residues or partial sums.
struct Workspace {
  Workspace(const Problem& problem, const Scheme& scheme, int64_t splits, const Shape& panel)
      : a(0, problem, scheme.a, panel, 0),
        b(1, problem, scheme.b, panel, a.workspace_bytes()),
        sums_offset(a.workspace_bytes() + b.workspace_bytes()),
        bytes(sums_offset + residues_bytes(scheme, panel) + partial_sums_bytes(kind_of(problem), panel, splits)) {}

  PackedOperand a;
  PackedOperand b;
  int64_t sums_offset;
  int64_t bytes;
};

/// Packs the operands that are neither prepared nor still there from the previous panel.
void add_pack_step(Plan& plan, std::size_t kernel, const Workspace& space, const Panel& panel, const Panel* previous) {
  const auto is_needed = [&](const PackedOperand& operand) {
    return !operand.is_prepared() && (previous == nullptr || !operand.shares(panel, *previous));
  };
  const bool packs_a = is_needed(space.a);
  const bool packs_b = is_needed(space.b);
  if (!packs_a && !packs_b) return;
  plan.steps.emplace_back(KernelStep{kernel, [=](const Bindings& bindings, Launch& launch) {
                                       bind_pack(bindings, packs_a ? space.a.job(bindings, panel) : kernels::PackJob{},
                                                 packs_b ? space.b.job(bindings, panel) : kernels::PackJob{}, launch);
                                     }});
}

void add_core_step(Plan& plan, const MatmulKind& kind, const Core& core, const Workspace& space, const Panel& panel,
                   bool has_residues) {
  const bool partial = core.splits(panel.shape).count > 1;
  const Core::Geometry geometry = core.geometry(panel.shape);
  const bool follows_own_kernel = !plan.steps.empty();
  const auto bind = [=](const Bindings& bindings, Launch& launch) {
    const kernels::Output& output = bindings.as<Arguments>().output;
    kernels::CoreArguments arguments = geometry.arguments;
    arguments.a = space.a.planes(bindings, panel);
    arguments.b = space.b.planes(bindings, panel);
    if (has_residues) {
      arguments.residues = residues_at(bindings.workspace + space.sums_offset, panel.shape);
    } else if (partial) {
      arguments.output = partial_sums_output(kind, output, panel.shape, bindings.workspace + space.sums_offset);
    } else {
      arguments.output = panel_output(output, kind.c, panel);
    }
    launch.blocks = geometry.blocks;
    launch.threads = geometry.threads;
    launch.shared_bytes = geometry.shared_bytes;
    launch.cluster = geometry.cluster;
    launch.starts_early = follows_own_kernel;
    launch.pass(arguments);
  };
  plan.steps.emplace_back(KernelStep{plan.add_kernel(core.kernel(kind, partial)), bind});
}

}  // namespace

Refusal PlanesStrategy::declines(const Problem& problem, const DeviceInfo& device) const {
  if (device.capability < 80) return "it needs a GPU of compute capability 8.0 or more";
  if (!is_integer(kind_of(problem).c)) return "it is for integers";
  if (shape_of(problem).k == 0) return "there is nothing to multiply";
  const MatmulKind kind = kind_of(problem);
  const Shape padded{shape_of(problem).m + 8, shape_of(problem).n + 8, shape_of(problem).k + 128,
                     shape_of(problem).batch};
  if (std::max(elements_of_a(kind, padded), elements_of_b(kind, padded)) > 0x1p40)
    return "an operand is too large to pack";
  return {};
}

Refusal PlanesStrategy::rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  return Core(scheme(kind_of(problem), shape_of(problem).k), device, config).rejects(shape_of(problem));
}

double PlanesStrategy::estimate_us(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  const MatmulKind kind = kind_of(problem);
  const Shape whole = shape_of(problem);
  const Scheme planes = scheme(kind, whole.k);
  const Core core(planes, device, config);

  const int64_t panels = ceil_div(whole.k, std::min(core.most_k(), kLongestPanel));
  const Shape panel{whole.m, whole.n, ceil_div(whole.k, panels), whole.batch};
  const Shape padded{round_up(panel.m, kernels::kRowMultiple), round_up(panel.n, kernels::kRowMultiple),
                     round_up(panel.k, kernels::kDepthMultiple), panel.batch};
  const double planes_a = elements_of_a(kind, padded) * planes.a.planes;
  const double planes_b = elements_of_b(kind, padded) * planes.b.planes;
  const double packed = (kind.a_prepared ? 0 : elements_of_a(kind, panel) * size_bytes(kind.a) + planes_a) +
                        (kind.b_prepared ? 0 : elements_of_b(kind, panel) * size_bytes(kind.b) + planes_b);
  const double pack = packed == 0 ? 0 : kKernelUs * (1 + planes.moduli / 8.0) + memory_us(device, packed);

  const double c_bytes = elements_of_c(panel) * size_bytes(kind.c);
  const double residue_bytes = elements_of_c(padded) * planes.moduli;
  const double written = planes.has_residues() ? residue_bytes : c_bytes;
  const double multiply = overlapped(core.estimate_us(panel), memory_us(device, planes_a + planes_b + written));
  const double finish = planes.has_residues() ? 2 * kKernelUs + memory_us(device, residue_bytes + c_bytes)
                                              : join_us(device, kind, panel, core.splits(panel).count);
  return static_cast<double>(panels) * (pack + multiply + finish);
}

std::optional<Plan> PlanesStrategy::plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                         int64_t workspace_limit_bytes) const {
  const MatmulKind kind = kind_of(problem);
  const Shape whole = shape_of(problem);
  const Scheme planes = scheme(kind, whole.k);
  const Core core(planes, device, config);

  const auto largest = panel_shape(whole, std::min(core.most_k(), kLongestPanel), [&](const Shape& panel) {
    return counts_fit(panel, std::max<int64_t>(planes.moduli, core.most_splits())) &&
           Workspace(problem, planes, core.most_splits(), panel).bytes <= workspace_limit_bytes;
  });
  if (!largest) return {};
  const Workspace space(problem, planes, core.most_splits(), *largest);

  Plan plan;
  plan.workspace_bytes = space.bytes;
  const std::size_t pack = plan.add_kernel(pack_kernel(kind, planes));
  if (space.a.is_prepared()) plan.packings[0] = space.a.packing(pack, planes);
  if (space.b.is_prepared()) plan.packings[1] = space.b.packing(pack, planes);

  const std::vector<Panel> panels = cut_into_panels(whole, *largest);
  const Panel* previous = nullptr;
  for (const Panel& panel : panels) {
    add_pack_step(plan, pack, space, panel, previous);
    add_core_step(plan, kind, core, space, panel, planes.has_residues());
    if (planes.has_residues()) {
      add_finish_step(plan, kind, planes, panel, space.sums_offset);
    } else if (const int64_t splits = core.splits(panel.shape).count; splits > 1) {
      add_join_step(plan, kind, panel.shape, splits, space.sums_offset,
                    [=, type = kind.c](const Arguments& call) { return panel_output(call.output, type, panel); });
    }
    previous = &panel;
  }
  return plan;
}

}  // namespace tuned::internal::matmul
