#pragma once

#include <tuned/tuned.h>

#include <string_view>

#include "matmul/call/prepared.hpp"
#include "matmul/call/request.hpp"

struct tuned_prepared {
  explicit tuned_prepared(const tuned::internal::matmul::Operand& given)
      : operand(given), as_given(given.dense_bytes()), transposed(given.dense_bytes()) {}

  tuned::internal::matmul::Operand operand;
  tuned::internal::matmul::PackedForms as_given;
  tuned::internal::matmul::PackedForms transposed;  ///< for calls whose canonical form is their transpose
};

namespace tuned::internal {

/// A tuned_matrix whose size and type are known to be good.
struct GivenMatrix {
  matmul::Operand operand;
  tuned_prepared* prepared = nullptr;
};

GivenMatrix read_matrix(const tuned_matrix* matrix, std::string_view name);

}  // namespace tuned::internal
