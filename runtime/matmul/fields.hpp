// Matmul problems as text. docs/workloads.md lists the keys.
#pragma once

#include "core/operation.hpp"
#include "matmul/problem.hpp"

namespace tuned::internal::matmul {

/// These are Operation::describe, parse and label.
Fields describe_kind(const MatmulKind& kind);
Problem parse_fields(const Fields& fields);
Label label_of(const Problem& problem);

}  // namespace tuned::internal::matmul
