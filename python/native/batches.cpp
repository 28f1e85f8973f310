#include "batches.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <utility>

namespace pytuned {

Batches::Batches(std::vector<Layout> layouts) : layouts_(std::move(layouts)) {
  if (layouts_.front().size() == 0) {
    inner_.extent = 0;
    return;
  }
  outer_ = merged(batch_axes());
  for (auto axis = outer_.begin(); arrays() > kB && outer_.size() > 1 && axis != outer_.end();) {
    axis = fold(*axis, kB, 2) || fold(*axis, kA, 1) ? outer_.erase(axis) : axis + 1;
  }
  if (outer_.empty()) return;
  const auto longest = std::ranges::max_element(outer_, {}, &Axis::extent);
  inner_ = *longest;
  outer_.erase(longest);
}

std::vector<Batches::Axis> Batches::batch_axes() const {
  const Shape& shape = layouts_.front().shape;
  std::vector<Axis> axes;
  for (std::size_t from_end = 3; from_end <= shape.size(); ++from_end) {
    Axis axis{shape[shape.size() - from_end]};
    for (std::size_t array = 0; array < arrays(); ++array) {
      const Shape& strides = layouts_[array].strides;
      if (from_end <= strides.size()) axis.strides.at(array) = strides[strides.size() - from_end];
    }
    if (axis.extent != 1) axes.push_back(axis);
  }
  return axes;
}

std::vector<Batches::Axis> Batches::merged(std::vector<Axis> axes) {
  std::ranges::sort(axes, {}, [](const Axis& axis) { return std::abs(axis.strides[0]); });
  const auto continues = [](const Axis& axis, const Axis& inner) {
    return std::ranges::equal(axis.strides, inner.strides, {}, {}, [&](int64_t step) { return step * inner.extent; });
  };
  std::vector<Axis> joined;
  for (const Axis& axis : axes) {
    if (!joined.empty() && continues(axis, joined.back())) {
      joined.back().extent *= axis.extent;
    } else {
      joined.push_back(axis);
    }
  }
  return joined;
}

bool Batches::fold(const Axis& axis, Position shared, std::size_t from_end) {
  const auto at = [&](Shape& values) -> int64_t& { return values[values.size() - from_end]; };
  const int64_t extent = at(layouts_.front().shape);
  for (std::size_t array = 0; array < arrays(); ++array) {
    const int64_t stride = axis.strides[array];
    if (array == shared ? stride != 0 : extent != 1 && stride != at(layouts_[array].strides) * extent) return false;
  }
  for (std::size_t array = 0; array < arrays(); ++array) {
    if (array == shared) continue;
    at(layouts_[array].shape) *= axis.extent;
    if (extent == 1) at(layouts_[array].strides) = axis.strides[array];
  }
  return true;
}

int64_t Batches::calls() const {
  int64_t count = 1;
  for (const Axis& axis : outer_) count *= axis.extent;
  return count;
}

tuned_matrix Batches::matrix(std::size_t array, int64_t call) const {
  const Layout& layout = layouts_[array];
  Address address = layout.address;
  for (const Axis& axis : outer_) {
    address += static_cast<Address>(call % axis.extent * axis.strides[array]);
    call /= axis.extent;
  }
  const std::size_t last = layout.shape.size() - 1;
  const bool is_shared = array > 0 && inner_.strides[array] == 0;
  return {.struct_size = sizeof(tuned_matrix),
          .dtype = layout.dtype,
          .data = std::bit_cast<const void*>(address),
          .rows = layout.shape[last - 1],
          .cols = layout.shape[last],
          .row_stride = layout.strides[last - 1] / layout.item_bytes,
          .col_stride = layout.strides[last] / layout.item_bytes,
          .batch = is_shared ? std::min<int64_t>(inner_.extent, 1) : inner_.extent,
          .batch_stride = inner_.strides[array] / layout.item_bytes,
          .prepared = nullptr};
}

}  // namespace pytuned
