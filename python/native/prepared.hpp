#pragma once

#include <tuned/tuned.h>

#include <memory>
#include <tuple>

#include "batches.hpp"
#include "runtime.hpp"
#include "shapes.hpp"

namespace pytuned {

class Prepared {
 public:
  explicit Prepared(const Layout& layout) : matrix_(only_batch(layout)) {
    tuned_prepared* prepared = nullptr;
    call([&] { return tuned_prepare(&matrix_, &prepared); });
    owned_.reset(prepared);
  }

  [[nodiscard]] tuned_prepared* get() const { return owned_.get(); }

  /// False where broadcasting has cut the batch in another way than it was packed.
  [[nodiscard]] bool is(const tuned_matrix& matrix) const { return fields(matrix) == fields(matrix_); }

 private:
  static tuned_matrix only_batch(const Layout& layout) {
    if (layout.shape.size() < 2) {
      refuse("a prepared operand needs two dimensions or more, but its shape is {}", to_text(layout.shape));
    }
    const Batches batches({layout, layout});  // the second is cut as an input is
    if (batches.calls() > 1 || !layout.is_aligned()) {
      refuse("an operand with the shape {} and the strides {} is not one aligned, evenly spaced batch; prepare a copy",
             to_text(layout.shape), to_text(layout.strides));
    }
    return batches.matrix(1, 0);
  }

  using Fields = std::tuple<int32_t, const void*, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t>;
  static Fields fields(const tuned_matrix& x) {
    return {x.dtype, x.data, x.rows, x.cols, x.row_stride, x.col_stride, x.batch, x.batch_stride};
  }

  tuned_matrix matrix_;
  std::unique_ptr<tuned_prepared, Destroy<tuned_prepared_destroy>> owned_;
};

}  // namespace pytuned
