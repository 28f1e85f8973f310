// The pack step of the tensor-core strategies, and where its planes lie.
#pragma once

#include "core/plan.hpp"
#include "kernel_templates/planes.cuh"
#include "matmul/panels.hpp"
#include "matmul/scheme.hpp"

namespace tuned::internal::matmul {

/// A, or B transposed, on its way into planes. A prepared operand is packed whole, into its slot; any other is packed a
/// panel at a time, into the workspace.
class PackedOperand {
 public:
  /// Slot 0 is A and slot 1 is B.
  PackedOperand(std::size_t slot, const Problem& problem, const Encoding& encoding, const Shape& largest_panel,
                int64_t workspace_offset);

  [[nodiscard]] bool is_prepared() const { return prepared_; }
  [[nodiscard]] int64_t workspace_bytes() const { return prepared_ ? 0 : bytes(); }
  /// Whether two panels have the same part of this operand.
  [[nodiscard]] bool shares(const Panel& one, const Panel& other) const;

  [[nodiscard]] kernels::Planes planes(const Bindings& bindings, const Panel& panel) const;
  [[nodiscard]] kernels::PackJob job(const Bindings& bindings, const Panel& panel) const;
  /// For a prepared operand; `kernel` is that of pack_kernel().
  [[nodiscard]] Packing packing(std::size_t kernel, const Scheme& scheme) const;

 private:
  [[nodiscard]] int64_t rows_of(const Shape& shape) const { return slot_ == 0 ? shape.m : shape.n; }
  [[nodiscard]] int64_t bytes() const;
  /// The box of a prepared operand that Arguments::pack_rows and pack_cols touch.
  [[nodiscard]] Panel changed_part(const Arguments& arguments) const;

  std::size_t slot_;
  DType type_;
  Encoding encoding_;
  bool broadcast_;
  bool prepared_;
  Shape held_;  ///< the whole problem, or its largest panel
  int64_t workspace_offset_;
  kernels::Planes strides_{};
};

KernelSource pack_kernel(const MatmulKind& kind, const Scheme& scheme);

/// Launches one or both jobs.
void bind_pack(const Bindings& bindings, const kernels::PackJob& a, const kernels::PackJob& b, Launch& launch);

}  // namespace tuned::internal::matmul
