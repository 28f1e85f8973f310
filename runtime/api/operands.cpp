#include "api/operands.hpp"

#include <cstddef>

#include "api/placement.hpp"
#include "api/structs.hpp"
#include "matmul/call/checks.hpp"

using namespace tuned::internal;
using tuned::ErrorCode;

namespace {

matmul::Range checked_range(std::string_view unit, int64_t first, int64_t count, int64_t extent) {
  if (first < 0 || count < 0 || first > extent || count > extent - first) {
    fail(ErrorCode::invalid_argument, "cannot refresh {} {} from index {}: the operand has {}", count, unit, first,
         extent);
  }
  return {first, first + count};
}

void refresh(tuned_prepared& prepared, matmul::Range rows, matmul::Range cols, Stream stream) {
  if (prepared.operand.empty() || rows.first == rows.end || cols.first == cols.end) return;
  cuda::Location location = cuda::locate(prepared.operand.view.data);
  const bool serves_gpu = prepared.as_given.has_form_on_gpu() || prepared.transposed.has_form_on_gpu();
  if (serves_gpu && location.space != cuda::Location::Space::device) location.space = cuda::Location::Space::managed;
  Placement placement(stream);
  placement.add("the prepared operand", location);
  const DeviceScope scope(placement.device(), stream);
  placement.wait_for_stream();
  prepared.as_given.refresh(scope.device(), rows, cols, stream);
  prepared.transposed.refresh(scope.device(), cols, rows, stream);
}

}  // namespace

GivenMatrix tuned::internal::read_matrix(const tuned_matrix* matrix, std::string_view name) {
  const tuned_matrix given = read_struct(matrix, name, offsetof(tuned_matrix, prepared));
  if (given.prepared != nullptr) return {given.prepared->operand, given.prepared};
  const matmul::View view{const_cast<void*>(given.data), given.row_stride, given.col_stride, given.batch_stride};
  return {{dtype_of_code(given.dtype, name), view, given.rows, given.cols, given.batch}};
}

tuned_status tuned_prepare(const tuned_matrix* matrix, tuned_prepared** prepared) {
  return guarded([&] {
    non_null(prepared, "the place for the prepared operand");
    matmul::Operand operand = read_matrix(matrix, "the matrix").operand;
    matmul::check_operand("the matrix", operand);
    operand.prepared = true;
    *prepared = new tuned_prepared(operand);
  });
}

void tuned_prepared_destroy(tuned_prepared* prepared) { delete prepared; }

tuned_status tuned_prepared_refresh_rows(tuned_prepared* prepared, int64_t first, int64_t count, void* stream) {
  return guarded([&] {
    const int64_t rows = non_null(prepared, "the prepared operand")->operand.rows;
    refresh(*prepared, checked_range("rows", first, count, rows), {}, stream);
  });
}

tuned_status tuned_prepared_refresh_cols(tuned_prepared* prepared, int64_t first, int64_t count, void* stream) {
  return guarded([&] {
    const int64_t cols = non_null(prepared, "the prepared operand")->operand.cols;
    refresh(*prepared, {}, checked_range("columns", first, count, cols), stream);
  });
}

size_t tuned_prepared_memory_bytes(const tuned_prepared* prepared) {
  if (prepared == nullptr) return 0;
  return static_cast<size_t>(prepared->as_given.memory_bytes() + prepared->transposed.memory_bytes());
}
