#include "support/image.hpp"

#include <algorithm>
#include <bit>
#include <cstdlib>
#include <cstring>

#include "kernel_templates/common/half.cuh"
#include "support/random.hpp"

namespace tuned::testing {
namespace {

static_assert(std::endian::native == std::endian::little);

template <class T>
T load(const std::byte* from) {
  T value;
  std::memcpy(&value, from, sizeof value);
  return value;
}

template <class T>
void store(std::byte* to, T value) {
  std::memcpy(to, &value, sizeof value);
}

void fill_with_noise(std::vector<std::byte>& bytes) {
  Random random(bytes.size());
  for (std::size_t at = 0; at < bytes.size(); at += sizeof(uint64_t)) {
    const uint64_t word = random.word();
    std::memcpy(&bytes[at], &word, std::min(sizeof word, bytes.size() - at));
  }
}

bool is_empty(const Geometry& geometry) { return geometry.rows == 0 || geometry.cols == 0 || geometry.batch == 0; }

int64_t span_of(const Geometry& geometry) {
  if (is_empty(geometry)) return 0;
  const auto& [rows, cols, batch, row_stride, col_stride, batch_stride, misalignment] = geometry;
  return misalignment + 1 + (rows - 1) * std::abs(row_stride) + (cols - 1) * std::abs(col_stride) +
         (batch - 1) * std::abs(batch_stride);
}

}  // namespace

tuned_matrix describe(DType type, const Geometry& geometry, const void* origin) {
  return {.struct_size = sizeof(tuned_matrix),
          .dtype = static_cast<int32_t>(type),
          .data = origin,
          .rows = geometry.rows,
          .cols = geometry.cols,
          .row_stride = geometry.row_stride,
          .col_stride = geometry.col_stride,
          .batch = geometry.batch,
          .batch_stride = geometry.batch_stride,
          .prepared = nullptr};
}

int64_t origin_of(const Geometry& geometry) {
  if (is_empty(geometry)) return 0;
  const auto below = [](int64_t extent, int64_t stride) { return (extent - 1) * std::max<int64_t>(-stride, 0); };
  return geometry.misalignment + below(geometry.rows, geometry.row_stride) + below(geometry.cols, geometry.col_stride) +
         below(geometry.batch, geometry.batch_stride);
}

Image::Image(DType type, const Geometry& geometry, int64_t guard_bytes)
    : type_(type),
      geometry_(geometry),
      origin_bytes_(guard_bytes + origin_of(geometry) * size_bytes(type)),
      bytes_(2 * guard_bytes + span_of(geometry) * size_bytes(type), std::byte{0xFF}) {
  if (is_integer(type)) fill_with_noise(bytes_);
}

int64_t Image::offset_bytes(Position at) const {
  const auto along = [](int64_t index, int64_t extent, int64_t stride) { return extent == 1 ? 0 : index * stride; };
  const int64_t offset = along(at.batch, geometry_.batch, geometry_.batch_stride) +
                         along(at.row, geometry_.rows, geometry_.row_stride) +
                         along(at.col, geometry_.cols, geometry_.col_stride);
  return origin_bytes_ + offset * size_bytes(type_);
}

tuned_matrix Image::view(const std::byte* allocation) const {
  return describe(type_, geometry_, bytes_.empty() ? nullptr : allocation + origin_bytes_);
}

Int128 Image::integer(Position at) const {
  const std::byte* from = &bytes_[offset_bytes(at)];
  switch (type_) {
    case DType::int8: return load<int8_t>(from);
    case DType::uint8: return load<uint8_t>(from);
    case DType::int16: return load<int16_t>(from);
    case DType::uint16: return load<uint16_t>(from);
    case DType::int32: return load<int32_t>(from);
    case DType::uint32: return load<uint32_t>(from);
    case DType::int64: return load<int64_t>(from);
    default: return load<uint64_t>(from);
  }
}

double Image::real(Position at) const {
  const std::byte* from = &bytes_[offset_bytes(at)];
  if (type_ == DType::float16) return static_cast<float>(load<kernels::f16>(from));
  if (type_ == DType::bfloat16) return static_cast<float>(load<kernels::bf16>(from));
  return type_ == DType::float32 ? load<float>(from) : load<double>(from);
}

void Image::set_integer(Position at, Int128 value) {
  std::byte* to = &bytes_[offset_bytes(at)];
  switch (size_bytes(type_)) {
    case 1: store(to, static_cast<uint8_t>(value)); break;
    case 2: store(to, static_cast<uint16_t>(value)); break;
    case 4: store(to, static_cast<uint32_t>(value)); break;
    default: store(to, static_cast<uint64_t>(value)); break;
  }
}

void Image::set_real(Position at, double value) {
  std::byte* to = &bytes_[offset_bytes(at)];
  switch (type_) {
    case DType::float16: store(to, kernels::f16(static_cast<float>(value))); break;
    case DType::bfloat16: store(to, kernels::bf16(static_cast<float>(value))); break;
    case DType::float32: store(to, static_cast<float>(value)); break;
    default: store(to, value); break;
  }
}

double Image::get(Position at) const { return is_integer(type_) ? static_cast<double>(integer(at)) : real(at); }

void Image::set(Position at, Int128 value) {
  is_integer(type_) ? set_integer(at, value) : set_real(at, static_cast<double>(value));
}

}  // namespace tuned::testing
