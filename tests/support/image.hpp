#pragma once

#include <tuned/tuned.h>

#include <cstddef>
#include <vector>

#include "support/case.hpp"

namespace tuned::testing {

struct Position {
  int64_t batch = 0;
  int64_t row = 0;
  int64_t col = 0;
};

/// Calls visit(Position) for every element.
template <class Visit>
void for_each_position(const Geometry& geometry, const Visit& visit) {
  for (int64_t batch = 0; batch < geometry.batch; ++batch) {
    for (int64_t row = 0; row < geometry.rows; ++row) {
      for (int64_t col = 0; col < geometry.cols; ++col) visit(Position{batch, row, col});
    }
  }
}

/// The tuned_matrix of a geometry whose element (0, 0, 0) is at `origin`.
tuned_matrix describe(DType type, const Geometry& geometry, const void* origin);

/// How many elements of an allocation lie before element (0, 0, 0).
int64_t origin_of(const Geometry& geometry);

/// The host's image of the allocation that holds an operand. An extent of 1 broadcasts.
class Image {
 public:
  /// Every byte starts as noise: for a float type, as a NaN. Without guard bytes the image ends with the highest
  /// element, so that a memory checker sees a read past it.
  Image(DType type, const Geometry& geometry, int64_t guard_bytes = 0);

  [[nodiscard]] DType type() const { return type_; }
  [[nodiscard]] const Geometry& geometry() const { return geometry_; }
  [[nodiscard]] std::vector<std::byte>& bytes() { return bytes_; }
  [[nodiscard]] const std::vector<std::byte>& bytes() const { return bytes_; }
  [[nodiscard]] int64_t offset_bytes(Position at) const;
  /// The operand, in a copy of the image at `allocation`.
  [[nodiscard]] tuned_matrix view(const std::byte* allocation) const;

  [[nodiscard]] Int128 integer(Position at) const;
  [[nodiscard]] double real(Position at) const;
  void set_integer(Position at, Int128 value);
  void set_real(Position at, double value);
  /// These two serve every type, for small whole numbers.
  [[nodiscard]] double get(Position at) const;
  void set(Position at, Int128 value);

 private:
  DType type_;
  Geometry geometry_;
  int64_t origin_bytes_ = 0;
  std::vector<std::byte> bytes_;
};

}  // namespace tuned::testing
