#include "matmul/check/layout.hpp"

#include <utility>

#include "base/error.hpp"

namespace tuned::internal::matmul {

// A vector is one line, whatever its layout.
FixtureLayout::FixtureLayout(DType type, Direction rows, Direction cols, int64_t batches, Layout layout, Access access)
    : layout_(layout), lines_are_rows_(rows.extent == 1 || (cols.extent != 1 && layout == Layout::row)) {
  if (static_cast<double>(rows.extent) * static_cast<double>(cols.extent) * static_cast<double>(batches) > 0x1p55) {
    fail(ErrorCode::out_of_memory, "no memory has room for {} matrices of {}x{}", batches, rows.extent, cols.extent);
  }
  const auto& [across, along] = lines_are_rows_ ? std::pair(rows, cols) : std::pair(cols, rows);
  const int per_vector = 16 / size_bytes(type);
  tiling_ = {.data = nullptr,
             .slot_bytes = size_bytes(type),
             .step = access == Access::strided ? 2 : 1,
             .length = along.extent,
             .places = access == Access::aligned ? round_up(along.extent, per_vector) : along.extent,
             .lines = across.extent,
             .batches = batches,
             .across = across.cycle,
             .along = along.cycle};
  const bool dense_is_aligned = along.extent % per_vector == 0 || across.extent * batches == 1;
  if (access == Access::unaligned && dense_is_aligned) start_bytes_ += size_bytes(type);
}

int64_t FixtureLayout::allocation_bytes() const {
  return start_bytes_ + tiling_.bytes() + kernels::Checking::kGuardBytes;
}

kernels::Tiling FixtureLayout::tiling(std::byte* allocation) const {
  kernels::Tiling placed = tiling_;
  placed.data = reinterpret_cast<kernels::u8*>(allocation + start_bytes_);
  return placed;
}

View FixtureLayout::view(std::byte* allocation) const {
  if (tiling_.bytes() == 0) return {};
  const int64_t pitch = tiling_.places * tiling_.step;
  View view{tiling(allocation).data, tiling_.lines > 1 ? pitch : 0, tiling_.length > 1 ? tiling_.step : 0,
            tiling_.batches > 1 ? pitch * tiling_.lines : 0};
  if (!lines_are_rows_) view = view.transposed();
  auto& own_stride = layout_ == Layout::row ? view.col_stride : view.row_stride;
  if (own_stride == 0) own_stride = 1;
  return view;
}

FixtureLayout::Position FixtureLayout::position(int64_t offset_bytes) const {
  constexpr int kNone = kernels::kPaddingEntry;
  if (offset_bytes < 0) return {fmt::format("guard byte {} before the start", -offset_bytes), kNone};
  if (offset_bytes >= tiling_.bytes()) {
    return {fmt::format("guard byte {} after the end", offset_bytes - tiling_.bytes() + 1), kNone};
  }
  const int64_t slot = offset_bytes / tiling_.slot_bytes;
  const int64_t place = slot / tiling_.step % tiling_.places;
  const int64_t line = slot / tiling_.step / tiling_.places % tiling_.lines;
  const int64_t batch = slot / tiling_.step / tiling_.places / tiling_.lines;
  const auto [row, col] = lines_are_rows_ ? std::pair(line, place) : std::pair(place, line);
  const std::string name = fmt::format("batch {}, row {}, column {}", batch, row, col);
  if (place >= tiling_.length || slot % tiling_.step != 0) return {"padding at " + name, kNone};
  return {name, tiling_.across.phase(batch, line) * tiling_.across.stride +
                    tiling_.along.phase(batch, place) * tiling_.along.stride};
}

}  // namespace tuned::internal::matmul
