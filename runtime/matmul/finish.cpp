#include "matmul/finish.hpp"

#include "matmul/splits.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::Residues;
using kernels::u64;

/// Each cofactor is the product of the moduli before it times that of those after it.
void set_weights(kernels::FinishArguments& arguments, int moduli) {
  const kernels::Modulus& q = arguments.output.modulus;
  const auto times = [&](u64 a, u64 b) { return q.value == 0 ? a * b : q.multiply(a, q.reduce(b)); };
  u64 before = 1;
  for (int i = 0; i < moduli; ++i) {
    arguments.cofactors[i] = before;
    before = times(before, kernels::small_modulus(i));
  }
  u64 after = 1;
  for (int i = moduli - 1; i >= 0; --i) {
    arguments.cofactors[i] = times(arguments.cofactors[i], after);
    after = times(after, kernels::small_modulus(i));
  }
  arguments.minus_product = q.value - before;
}

}  // namespace

Residues residues_at(std::byte* memory, const Shape& shape) {
  const int64_t blocks_m = ceil_div(shape.m, Residues::kRows);
  const int64_t blocks_n = ceil_div(shape.n, Residues::kCols);
  return {reinterpret_cast<kernels::u8*>(memory), static_cast<kernels::u32>(blocks_m),
          static_cast<kernels::u32>(blocks_n), shape.batch * blocks_m * blocks_n * Residues::kBlockBytes};
}

int64_t residues_bytes(const Scheme& scheme, const Shape& shape) {
  return scheme.moduli * residues_at(nullptr, shape).plane_stride;
}

void add_finish_step(Plan& plan, const MatmulKind& kind, const Scheme& scheme, const Panel& panel, int64_t offset) {
  const std::size_t kernel =
      plan.add_kernel(KernelConfig()
                          .type("C", written_type(kind, false))
                          .flag("kModular", kind.is_modular())
                          .number("kModuli", scheme.moduli)
                          .flag("kSigned", scheme.a.is_signed || scheme.b.is_signed)
                          .flag("kWide", (kind.is_modular() ? kind.modulus_bits : kind.c_bits) > 32)
                          .instantiate("finish"));
  const auto bind = [=, type = kind.c, moduli = scheme.moduli](const Bindings& bindings, Launch& launch) {
    kernels::FinishArguments arguments{};
    arguments.residues = residues_at(bindings.workspace + offset, panel.shape);
    arguments.shape = panel.shape;
    arguments.output = panel_output(bindings.as<Arguments>().output, type, panel);
    set_weights(arguments, moduli);
    launch.blocks = ceil_div(arguments.residues.plane_stride / Residues::kBlockBytes, kernels::kFinishThreads / 32);
    launch.threads = kernels::kFinishThreads;
    launch.starts_early = true;
    launch.pass(arguments);
  };
  plan.steps.emplace_back(KernelStep{kernel, bind});
}

}  // namespace tuned::internal::matmul
