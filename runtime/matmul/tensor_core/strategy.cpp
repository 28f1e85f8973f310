#include "matmul/tensor_core/strategy.hpp"

#include <algorithm>
#include <tuple>

#include "matmul/shared/cost.hpp"
#include "matmul/strategies.hpp"
#include "matmul/tensor_core/finish.hpp"
#include "matmul/tensor_core/pack.hpp"

namespace tuned::internal::matmul {
namespace {

/// The kernels count rows, steps and tiles in 32 bits; these limits also keep byte counts far from 2^63.
constexpr int64_t kLongestPass = int64_t{1} << 22;
bool counts_fit(const Shape& pass, int64_t layers) {
  return std::max(pass.m, pass.n) <= kLongestPass &&
         product_of(pass.batch, ceil_div(pass.m, 16) + 1, ceil_div(pass.n, 8) + 1, layers) < 0x1p30;
}

/// Preparing or watching a whole operand is one launch, with up to 8 blocks for each 32 by 32 elements.
bool one_launch_covers(const MatmulKind& kind, const Shape& shape) {
  const Shape squares{ceil_div(shape.m, 32), ceil_div(shape.n, 32), ceil_div(shape.k, 32), shape.batch};
  return elements_of_a(kind, squares) + 8 * elements_of_b(kind, squares) < 0x1p31;
}

bool uses_strassen(const Config& config) { return config.value_or("strassen", 0) != 0; }

/// The k up to which the sums of every split are exact.
int64_t most_panel_k(const Scheme& scheme, const Mainloop& mainloop, bool strassen) {
  const int64_t of_a_split = scheme.most_k / kernels::kDepthMultiple * kernels::kDepthMultiple;
  return std::min(of_a_split * mainloop.most_splits(), kLongestPass) * (strassen ? 2 : 1);
}

bool adds_in_place(const Arguments& call) { return call.output.addend.data == call.output.c.data; }

/// The workspace: a flag, A's planes, B's planes, the mainloop's scratch, and then residues or partial sums.
struct Workspace {
  Workspace(const Problem& problem, const Scheme& scheme, const Mainloop& mainloop, const Shape& pass)
      : a(0, problem, scheme, pass, flag_bytes(scheme)),
        b(1, problem, scheme, pass, flag_bytes(scheme) + a.workspace_bytes()),
        scratch_offset(flag_bytes(scheme) + a.workspace_bytes() + b.workspace_bytes()),
        sums_offset(scratch_offset + mainloop.scratch_bytes()),
        bytes(sums_offset + residues_bytes(scheme, pass) +
              partial_sums_bytes(kind_of(problem), pass, mainloop.most_splits())) {}

  [[nodiscard]] kernels::Guard guard(const Bindings& bindings) const {
    const auto kept = [&](const PackedOperand& operand) {
      return operand.is_prepared() ? operand.flag(bindings) : kernels::Flag{};
    };
    const kernels::Flag own = a.is_watched_by_call()   ? a.flag(bindings)
                              : b.is_watched_by_call() ? b.flag(bindings)
                                                       : kernels::Flag{};
    return {own, {kept(a), kept(b)}};
  }

  /// A rescue writes all of C anew, so only an addend that is C itself needs protecting from the steps before it.
  [[nodiscard]] kernels::Targets targets(const Bindings& bindings, DType type, const Pass& pass) const {
    const auto& call = bindings.as<Arguments>();
    kernels::Targets targets = targets_of(call.output, type, pass);
    if (adds_in_place(call)) targets.guard = guard(bindings);
    return targets;
  }

  PackedOperand a;
  PackedOperand b;
  int64_t scratch_offset;
  int64_t sums_offset;
  int64_t bytes;
};

/// Turns passes into the steps of a plan.
class Planner {
 public:
  Planner(const Problem& problem, const Scheme& scheme, const Mainloop& mainloop, bool strassen, const Workspace& space)
      : problem_(problem),
        kind_(kind_of(problem)),
        scheme_(scheme),
        mainloop_(&mainloop),
        strassen_(strassen),
        space_(space),
        packer_(plan_, kind_, scheme, strassen) {}

  Plan plan(const std::vector<Pass>& passes, const DeviceInfo& device) && {
    plan_.workspace_bytes = space_.bytes;
    if (space_.a.is_prepared()) plan_.packings[0] = packing(space_.a, std::nullopt);
    if (space_.b.is_prepared()) plan_.packings[1] = packing(std::nullopt, space_.b);
    if (watches_late(space_.a, passes) || watches_late(space_.b, passes)) {
      add_watch_step(plan_, problem_, scheme_, space_.a, space_.b, adds_in_place);
    }
    const Pass* previous = nullptr;
    for (const Pass& pass : passes) {
      packer_.add_steps(plan_.steps, if_unpacked(space_.a, pass, previous), if_unpacked(space_.b, pass, previous),
                        [pass](const Arguments& /*call*/) { return pass; });
      add_mainloop(pass);
      if (scheme_.layers() > 0) add_finish(pass);
      if (const int64_t splits = mainloop_->splits(pass.shape).count; splits > 1) {
        add_join_step(plan_, kind_, pass.shape, splits, space_.sums_offset,
                      [pass, type = kind_.c, space = space_](const Bindings& bindings) {
                        const kernels::Targets targets = space.targets(bindings, type, pass);
                        return JoinTarget{targets.outputs[0], targets.guard};
                      });
      }
      previous = strassen_ ? nullptr : &pass;
    }
    if (scheme_.relies_on_promise()) add_rescue(device);
    return std::move(plan_);
  }

 private:
  using MaybeOperand = std::optional<PackedOperand>;

  /// Whether a part of C may be written before all of the operand has been seen.
  static bool watches_late(const PackedOperand& operand, const std::vector<Pass>& passes) {
    return operand.is_watched_by_call() && (passes.size() > 1 || !operand.is_packed_by_call());
  }

  static MaybeOperand if_unpacked(const PackedOperand& operand, const Pass& pass, const Pass* previous) {
    if (!operand.is_packed_by_call() || (previous != nullptr && operand.shares(pass, *previous))) return {};
    return operand;
  }

  [[nodiscard]] Packing packing(const MaybeOperand& a, const MaybeOperand& b) const {
    const PackedOperand& operand = a ? *a : *b;
    Packing packing{operand.format(), operand.bytes(), {}};
    packer_.add_steps(packing.steps, a, b, [operand](const Arguments& call) { return operand.changed_part(call); });
    return packing;
  }

  void add_mainloop(const Pass& pass) {
    const bool partial = mainloop_->splits(pass.shape).count > 1;
    const MainloopPass own{pass.shape, strassen_, space_.a.fills_rows(pass) && space_.b.fills_rows(pass)};
    mainloop_->add_steps(plan_, own, [=, kind = kind_, space = space_, scheme = scheme_](const Bindings& bindings) {
      std::byte* sums = bindings.workspace + space.sums_offset;
      MainloopOperands operands{space.a.source(bindings, pass.a[0].box).view,
                                space.b.source(bindings, pass.b[0].box).view, space.a.planes(bindings, pass),
                                space.b.planes(bindings, pass)};
      if (scheme.layers() > 0) {
        operands.residues = residues_at(sums, scheme, pass.shape);
      } else if (partial) {
        const kernels::Output output = space.targets(bindings, kind.c, pass).outputs[0];
        operands.targets = {{partial_sums_output(kind, output, pass.shape, sums)}, {pass.shape}, 1};
      } else {
        operands.targets = space.targets(bindings, kind.c, pass);
      }
      operands.flag = space.guard(bindings).own;
      operands.scratch = bindings.workspace + space.scratch_offset;
      return operands;
    });
  }

  void add_finish(const Pass& pass) {
    const auto bind = [pass, type = kind_.c, scheme = scheme_, space = space_](const Bindings& bindings,
                                                                               Launch& launch) {
      const kernels::Output& output = bindings.as<Arguments>().output;
      kernels::FinishArguments arguments{};
      arguments.residues = residues_at(bindings.workspace + space.sums_offset, scheme, pass.shape);
      arguments.batch = static_cast<kernels::u32>(pass.shape.batch);
      arguments.targets = space.targets(bindings, type, pass);
      arguments.a = space.a.scaled(bindings, pass);
      arguments.b = space.b.scaled(bindings, pass);
      bind_finish(arguments, scheme.moduli, output.modulus, launch);
    };
    plan_.steps.emplace_back(KernelStep{plan_.add_kernel(finish_kernel(kind_, scheme_, strassen_)), bind});
  }

  void add_rescue(const DeviceInfo& device) {
    plan_.append(rescue_plan(problem_, device), [space = space_](Bindings bindings, const auto& then) {
      Arguments guarded = bindings.as<Arguments>();
      guarded.guard = space.guard(bindings);
      bindings.arguments = &guarded;
      then(bindings);
    });
  }

  Problem problem_;
  MatmulKind kind_;
  Scheme scheme_;
  const Mainloop* mainloop_;
  bool strassen_;
  Workspace space_;
  Plan plan_;
  Packer packer_;
};

/// One pass, of which Strassen's method reads 12 / 7 terms of each operand, and updates as many of C.
double pass_us(const DeviceInfo& device, const MatmulKind& kind, const Scheme& scheme, const Mainloop& mainloop,
               const Shape& pass, bool strassen) {
  const Shape padded{round_up(pass.m, 8), round_up(pass.n, 4 * scheme.run_width),
                     round_up(pass.k * scheme.packed_bytes(), kernels::kDepthMultiple), pass.batch};
  const double reads = strassen ? 12.0 / 7 : scheme.scales ? 2 : 1;
  const double a_bytes = elements_of_a(kind, pass) * size_bytes(kind.a);
  const double b_bytes = elements_of_b(kind, pass) * size_bytes(kind.b);
  const double planes_a = scheme.a.packed ? elements_of_a(kind, padded) * scheme.all_planes(scheme.a) : a_bytes;
  const double planes_b = scheme.b.packed ? elements_of_b(kind, padded) * scheme.all_planes(scheme.b) : b_bytes;
  const double packed = (kind.a_prepared || !scheme.a.packed ? 0 : reads * a_bytes + planes_a) +
                        (kind.b_prepared || !scheme.b.packed ? 0 : reads * b_bytes + planes_b);
  const double launches = (scheme.scales ? 4 : 2.3) + 0.058 * scheme.moduli;
  const double pack =
      packed == 0 ? 0 : launches * kKernelUs + (kind.access == Access::aligned ? 1.3 : 1.5) * memory_us(device, packed);

  const double c_bytes = elements_of_c(pass) * kind.result_bytes() * (strassen ? 20.0 / 7 : 1);
  const double residue_bytes = elements_of_c(padded) * scheme.layers() * scheme.layer_element_bytes();
  const double written = scheme.layers() > 0 ? residue_bytes : c_bytes;
  const double multiply = overlapped(mainloop.estimate_us(pass), memory_us(device, planes_a + planes_b + written));
  const double finish = scheme.layers() > 0 ? kEarlyKernelUs + (kind.is_modular() || scheme.plain ? 1.1 : 0.58) *
                                                                   memory_us(device, residue_bytes + c_bytes)
                                            : join_us(device, kind, pass, mainloop.splits(pass).count);
  constexpr double kStrassenUs = 20;  // what the short passes lose at their starts and ends
  return pack + multiply + finish + (strassen ? kStrassenUs : 0);
}

/// A long call reaches the power limit. The more it loads for each product, the further the clock then falls.
double throttling(double time_us, const Mainloop& mainloop) {
  constexpr double kBurstUs = 5'000;
  constexpr double kSettledUs = 20'000;
  return 1 + 0.4 * mainloop.load_share() * std::clamp((time_us - kBurstUs) / (kSettledUs - kBurstUs), 0.0, 1.0);
}

}  // namespace

Scheme TensorCoreStrategy::watched_scheme(const MatmulKind& kind, int64_t k, const Config& config) const {
  Scheme narrow = scheme(kind, k, config);
  if (kind == without_promises(kind)) return narrow;
  const Scheme wide = scheme(without_promises(kind), k, config);
  const auto numbers = [](const Encoding& operand) {
    return std::tie(operand.bits, operand.is_signed, operand.reduces);
  };
  if (numbers(narrow.a) != numbers(wide.a)) narrow.a.promised_bits = kind.a_bits;
  if (numbers(narrow.b) != numbers(wide.b)) narrow.b.promised_bits = kind.b_bits;
  return narrow;
}

Refusal TensorCoreStrategy::declines(const Problem& problem, const DeviceInfo& device) const {
  const MatmulKind kind = kind_of(problem);
  const Shape shape = shape_of(problem);
  if (!device.is_gpu()) return "it needs a GPU";
  if (device.capability < 80 && !needs_vendor()) return "it needs a GPU of compute capability 8.0 or more";
  if (shape.k == 0) return "there is nothing to multiply";
  if (const Refusal reason = declines_kind(kind, shape.k)) return reason;
  if (!one_launch_covers(kind, shape)) return "an operand is too large to pack";
  return {};
}

Refusal TensorCoreStrategy::rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  const Shape shape = shape_of(problem);
  if (config.value_or("wgmma", 0) != 0 && device.architecture != "sm_90a") return "wgmma needs compute capability 9.0";
  if (kind_of(problem).wide && config.value_or("split", 1) > 1) return "a wide product does not split k";
  if (uses_strassen(config)) {
    if (config.value_or("split", 1) > 1) return "Strassen's method does not split k";
    if (const Refusal reason = rejects_strassen(kind_of(problem), shape)) return reason;
  }
  return mainloop(kind_of(problem), scheme(kind_of(problem), shape.k, config), device, config)->rejects(shape);
}

double TensorCoreStrategy::estimate_us(const Problem& problem, const DeviceInfo& device, const Config& config) const {
  const MatmulKind kind = kind_of(problem);
  const Shape whole = shape_of(problem);
  const bool strassen = uses_strassen(config);
  const Scheme planes = watched_scheme(kind, strassen ? strassen_shape(whole).k : whole.k, config);
  const std::unique_ptr<Mainloop> loop = mainloop(kind, planes, device, config);
  const int64_t panels = ceil_div(whole.k, most_panel_k(planes, *loop, strassen));
  const Shape panel{whole.m, whole.n, ceil_div(whole.k, panels), whole.batch};
  const double time_us =
      product_of(panels, strassen ? 7 : 1,
                 pass_us(device, kind, planes, *loop, strassen ? strassen_shape(panel) : panel, strassen));
  return time_us * throttling(time_us, *loop) + (planes.relies_on_promise() ? kKernelUs / 2 : 0);
}

std::optional<Demand> TensorCoreStrategy::demand(const Problem& problem, const DeviceInfo& /*device*/,
                                                 const Config& config) const {
  const Shape whole = shape_of(problem);
  const bool strassen = uses_strassen(config);
  const Scheme planes = scheme(kind_of(problem), strassen ? strassen_shape(whole).k : whole.k, config);
  if (planes.floats) return std::nullopt;
  const int products = planes.has_residues() ? planes.moduli : planes.tile_products();
  return Demand{unit::kInt8Tensor, products * (strassen ? 7.0 / 8 : 1.0)};
}

std::optional<Plan> TensorCoreStrategy::plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                             int64_t workspace_limit_bytes) const {
  const MatmulKind kind = kind_of(problem);
  const Shape whole = shape_of(problem);
  const bool strassen = uses_strassen(config);
  const auto pass_shape = [&](const Shape& panel) { return strassen ? strassen_shape(panel) : panel; };
  const Scheme planes = watched_scheme(kind, pass_shape(whole).k, config);
  const std::unique_ptr<Mainloop> loop = mainloop(kind, planes, device, config);

  const auto largest =
      panel_shape(whole, most_panel_k(planes, *loop, strassen), is_integer(kind.c), [&](const Shape& panel) {
        return std::max({panel.m, panel.n, panel.batch}) <= loop->most_extent() &&
               counts_fit(pass_shape(panel), std::max(planes.layers(), loop->most_splits())) &&
               Workspace(problem, planes, *loop, pass_shape(panel)).bytes <= workspace_limit_bytes;
      });
  if (!largest) return {};

  std::vector<Pass> passes;
  for (const Panel& panel : cut_into_panels(whole, *largest)) {
    if (strassen) {
      add_strassen_passes(panel, passes);
    } else {
      passes.push_back(plain_pass(panel));
    }
  }
  return Planner(problem, planes, *loop, strassen, Workspace(problem, planes, *loop, pass_shape(*largest)))
      .plan(passes, device);
}

}  // namespace tuned::internal::matmul
