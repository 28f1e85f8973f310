// A pass is one round of pack, mainloop and finish. A panel is one pass or, by Strassen's method, seven of half its
// size.
#pragma once

#include <array>
#include <vector>

#include "core/config.hpp"
#include "core/strategy.hpp"
#include "kernel_templates/matmul/tensor_core/arguments.cuh"
#include "matmul/shared/panels.hpp"

namespace tuned::internal::matmul {

/// A box of A, B or C, which has the box's m and k, n and k, or m and n. An empty one is absent.
struct Term {
  Panel box{};
  bool negative = false;
  bool adds = false;  ///< an earlier pass has written this part of C
};

/// The product of the sum of A's terms and the sum of B's goes into each of C's. First terms are never negative in A
/// and B.
struct Pass {
  Shape shape;
  std::array<Term, 2> a;
  std::array<Term, 2> b;
  std::array<Term, 2> c;
};

Pass plain_pass(const Panel& panel);

/// The "strassen" axis.
Axis strassen_axis();
Refusal rejects_strassen(const MatmulKind& kind, const Shape& shape);
/// The shape of a panel's seven passes.
Shape strassen_shape(const Shape& panel);
void add_strassen_passes(const Panel& panel, std::vector<Pass>& passes);

/// The parts of the output that a pass writes.
kernels::Targets targets_of(const kernels::Output& output, DType type, const Pass& pass);

}  // namespace tuned::internal::matmul
