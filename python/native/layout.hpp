#pragma once

#include <nanobind/nanobind.h>

#include <cstdint>
#include <vector>

namespace pytuned {

using Address = std::uintptr_t;
using Shape = std::vector<int64_t>;

/// Where an array's elements lie. It does not keep the array alive.
struct Layout {
  int32_t dtype = 0;  ///< a tuned_dtype
  int64_t item_bytes = 1;
  Address address = 0;
  Shape shape;
  Shape strides;  ///< in bytes, and 0 along an extent of 1

  Layout(int32_t type, int64_t bytes, Address start, Shape extents, Shape steps);
  /// Without gaps, in C's order.
  static Layout dense(int32_t dtype, Address address, const Shape& shape);
  /// From a DLPack capsule, or an object that exports one.
  static Layout from_dlpack(int32_t dtype, nanobind::handle exported);

  [[nodiscard]] int64_t size() const;
  /// False for a field of packed records, say, which no kernel can address.
  [[nodiscard]] bool is_aligned() const;
  /// Without gaps, in C's order or in Fortran's.
  [[nodiscard]] bool is_dense(bool by_columns) const;
  /// Exact for all that slicing, transposing and broadcasting can make.
  [[nodiscard]] bool may_overlap_itself() const;
  [[nodiscard]] bool overlaps(const Layout& other) const;

  /// Inserts an extent of 1 in front of the last `trailing` axes.
  void insert_axis(std::size_t trailing);
  void broadcast_to(const Shape& target);
};

}  // namespace pytuned
