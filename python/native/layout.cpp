#include "layout.hpp"
#include "base/dtype.hpp"

#include <nanobind/ndarray.h>

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <functional>
#include <numeric>
#include <utility>

namespace pytuned {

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

bool Layout::may_overlap(const Layout& other) const {
  if (strides == other.strides) {
    Layout both = *this;
    both.shape.push_back(2);
    both.strides.push_back(static_cast<int64_t>(other.address - address));
    return both.may_overlap_itself();
  }
  const auto begins_before_end = [](const Layout& one, const Layout& another) {
    Address first = one.address;
    Address end = another.address + another.item_bytes;
    for (std::size_t axis = 0; axis < one.shape.size(); ++axis) {
      first += std::min<int64_t>(one.strides[axis], 0) * (one.shape[axis] - 1);
      end += std::max<int64_t>(another.strides[axis], 0) * (one.shape[axis] - 1);
    }
    return first < end;
  };
  return size() != 0 && begins_before_end(*this, other) && begins_before_end(other, *this);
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
