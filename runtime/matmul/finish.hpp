// The last step of the residues strategy, and where the core leaves its residues for it.
#pragma once

#include "core/plan.hpp"
#include "kernel_templates/planes.cuh"
#include "matmul/panels.hpp"
#include "matmul/scheme.hpp"

namespace tuned::internal::matmul {

kernels::Residues residues_at(std::byte* memory, const Shape& shape);
int64_t residues_bytes(const Scheme& scheme, const Shape& shape);

/// Adds the step that turns a panel's residues, at `offset` in the workspace, into its part of C.
void add_finish_step(Plan& plan, const MatmulKind& kind, const Scheme& scheme, const Panel& panel, int64_t offset);

}  // namespace tuned::internal::matmul
