#pragma once

#include <string>

#include "kernel_templates/check/periodic.cuh"
#include "matmul/problem.hpp"

namespace tuned::internal::matmul {

/// How one scratch operand lies in an allocation of its own, between two guard bands, and runs through its table.
class FixtureLayout {
 public:
  /// The rows or the columns.
  struct Direction {
    int64_t extent;
    kernels::Cycle cycle;
  };

  /// A place in the operand.
  struct Position {
    std::string name;
    int entry;  ///< of the table, or kernels::kPaddingEntry
  };

  /// Throws out_of_memory if no memory could hold it.
  FixtureLayout(DType type, Direction rows, Direction cols, int64_t batches, Layout layout, Access access);

  [[nodiscard]] int64_t allocation_bytes() const;
  [[nodiscard]] kernels::Tiling tiling(std::byte* allocation) const;
  [[nodiscard]] View view(std::byte* allocation) const;
  /// What lies at an offset from the first element.
  [[nodiscard]] Position position(int64_t offset_bytes) const;

 private:
  Layout layout_;
  bool lines_are_rows_;
  int64_t start_bytes_ = kernels::Checking::kGuardBytes;
  kernels::Tiling tiling_{};
};

}  // namespace tuned::internal::matmul
