#pragma once

#include <functional>
#include <limits>

#include "core/strategy.hpp"
#include "kernel_templates/matmul/tensor_core/arguments.cuh"
#include "matmul/shared/split_k.hpp"
#include "matmul/tensor_core/scheme.hpp"

namespace tuned::internal::matmul {

struct MainloopPass {
  Shape shape;
  bool strassen = false;
  bool fills_rows = false;  ///< its k is all that the planes of both operands have room for
};

/// Where one pass reads and writes. An operand is its planes, or its view if it is not packed.
struct MainloopOperands {
  View a;
  View b;  ///< transposed
  kernels::Planes a_planes;
  kernels::Planes b_planes;
  kernels::Targets targets;
  kernels::Residues residues;
  kernels::Flag flag;
  std::byte* scratch;
};

/// What multiplies planes, with all that follows from a config.
class Mainloop {
 public:
  using OperandsOf = std::function<MainloopOperands(const Bindings&)>;

  virtual ~Mainloop() = default;

  [[nodiscard]] virtual Refusal rejects(const Shape& shape) const = 0;
  /// Without the time that reading the planes and writing C or the residues takes.
  [[nodiscard]] virtual double estimate_us(const Shape& shape) const = 0;
  /// The time of its loads over that of its products, up to 1. Without a model of that, it is a usual tile's.
  [[nodiscard]] virtual double load_share() const { return 0.7; }
  /// Adds the steps that lead from a pass's planes to its targets, or to its residues.
  virtual void add_steps(Plan& plan, const MainloopPass& pass, const OperandsOf& operands_of) const = 0;

  /// The longest m, n and batch of a pass.
  [[nodiscard]] virtual int64_t most_extent() const { return std::numeric_limits<int64_t>::max(); }
  [[nodiscard]] virtual int most_splits() const { return 1; }
  [[nodiscard]] virtual Splits splits(const Shape& shape) const { return {1, shape.k}; }
  [[nodiscard]] virtual int64_t scratch_bytes() const { return 0; }
};

}  // namespace tuned::internal::matmul
