#include "layout.hpp"
#include "base/dtype.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <map>
#include <numeric>
#include <utility>

namespace pytuned {
namespace {

/// How often each stride may be taken, the longest first.
using Steps = std::map<int64_t, int64_t, std::greater<>>;

/// Whether some of the steps add up to between `least` and `most`.
bool can_reach(Steps::const_iterator first, Steps::const_iterator end, int64_t least, int64_t most) {
  if (first == end || most < 0) return least <= 0 && most >= 0;
  const auto [stride, count] = *first++;
  int64_t rest = 0;
  for (auto later = first; later != end; ++later) rest += later->first * later->second;
  for (int64_t taken = std::max<int64_t>((least - rest) / stride, 0); taken <= std::min(count, most / stride);
       ++taken) {
    if (can_reach(first, end, least - taken * stride, most - taken * stride)) return true;
  }
  return false;
}

}  // namespace

namespace nb = nanobind;

Layout::Layout(int32_t type, int64_t bytes, Address start, Shape extents, Shape steps)
    : dtype(type), item_bytes(bytes), address(start), shape(std::move(extents)), strides(std::move(steps)) {
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] == 1) strides.at(axis) = 0;
  }
}

Layout Layout::dense(int32_t dtype, Address address, const Shape& shape) {
  const int64_t item_bytes = size_bytes(static_cast<tuned::internal::DType>(dtype));
  Shape strides(shape.size());
  std::exclusive_scan(shape.rbegin(), shape.rend(), strides.rbegin(), item_bytes, std::multiplies());
  return {dtype, item_bytes, address, shape, std::move(strides)};
}

Layout Layout::from_dlpack(int32_t dtype, nb::handle exported) {
  nb::ndarray<nb::ro> array;
  if (!nb::try_cast(exported, array, false)) throw nb::type_error("an array could not be exported through DLPack");
  const int device = array.device_type();
  if (device != nb::device::cpu::value && device != nb::device::cuda::value && device != nb::device::cuda_host::value &&
      device != nb::device::cuda_managed::value) {
    throw nb::type_error("an array is neither in host memory nor on an NVIDIA GPU");
  }
  // Some versions of CuPy divide a negative stride by the item's size as if it were unsigned, and so export a huge
  // positive one. The product modulo 2^64 undoes that.
  Shape strides(array.ndim());
  for (std::size_t axis = 0; axis < strides.size(); ++axis) {
    strides[axis] = static_cast<int64_t>(static_cast<uint64_t>(array.stride(axis)) * array.itemsize());
  }
  return {dtype, static_cast<int64_t>(array.itemsize()), std::bit_cast<Address>(array.data()),
          Shape(array.shape_ptr(), array.shape_ptr() + array.ndim()), std::move(strides)};
}

int64_t Layout::size() const { return std::accumulate(shape.begin(), shape.end(), int64_t{1}, std::multiplies()); }

bool Layout::is_aligned() const {
  const int64_t offsets = std::accumulate(strides.begin(), strides.end(), static_cast<int64_t>(address), std::bit_or());
  return offsets % item_bytes == 0 || size() == 0;
}

bool Layout::is_dense(bool by_columns) const {
  int64_t span = item_bytes;
  for (std::size_t step = 0; step < shape.size(); ++step) {
    const std::size_t axis = by_columns ? step : shape.size() - 1 - step;
    if (shape[axis] != 1 && strides[axis] != span) return size() == 0;
    span *= shape[axis];
  }
  return true;
}

bool Layout::may_overlap_itself() const {
  std::vector<std::pair<int64_t, int64_t>> axes;
  for (std::size_t axis = 0; axis < shape.size(); ++axis) {
    if (shape[axis] > 1) axes.emplace_back(std::abs(strides[axis]), shape[axis]);
  }
  std::ranges::sort(axes);
  int64_t span = item_bytes;
  for (const auto& [stride, extent] : axes) {
    if (stride < span) return size() != 0;
    span += stride * (extent - 1);
  }
  return false;
}

// From this array's lowest element and the other's highest, a step along any axis of either closes the gap by a stride.
bool Layout::overlaps(const Layout& other) const {
  if (size() == 0 || other.size() == 0) return false;
  auto gap = static_cast<int64_t>(other.address - address);
  Steps steps;
  for (const Layout* layout : {this, &other}) {
    for (std::size_t axis = 0; axis < layout->shape.size(); ++axis) {
      const int64_t stride = layout->strides[axis];
      if (stride == 0) continue;
      steps[std::abs(stride)] += layout->shape[axis] - 1;
      if ((stride > 0) == (layout == &other)) gap += std::abs(stride) * (layout->shape[axis] - 1);
    }
  }
  return can_reach(steps.begin(), steps.end(), gap - item_bytes + 1, gap + other.item_bytes - 1);
}

void Layout::insert_axis(std::size_t trailing) {
  shape.insert(shape.end() - static_cast<std::ptrdiff_t>(trailing), 1);
  strides.insert(strides.end() - static_cast<std::ptrdiff_t>(trailing), 0);
}

void Layout::broadcast_to(const Shape& target) {
  strides.insert(strides.begin(), target.size() - shape.size(), 0);
  shape = target;
}

}  // namespace pytuned
