// Cuts a product into panels that run one after the other, so that each fits a workspace or a bound on k.
#pragma once

#include <functional>
#include <optional>
#include <vector>

#include "matmul/problem.hpp"

namespace tuned::internal::matmul {

/// A box of the product: its corner, and its extents.
struct Panel {
  Shape first{};
  Shape shape{};
};

/// The largest panel, found by halving, whose k is at most `most_k` and that `fits`. Nothing if that would take too
/// many panels. Its m, n and k are the whole's, or multiples of 256. It may be cut along k only if C can hold
/// the sums so far.
std::optional<Shape> panel_shape(const Shape& whole, int64_t most_k, bool may_cut_k,
                                 const std::function<bool(const Shape&)>& fits);

/// The panels of that shape, with n varying fastest, so that neighbours share their part of A.
std::vector<Panel> cut_into_panels(const Shape& whole, const Shape& panel);

/// A view from one of its elements on.
View view_from(const View& view, DType type, int64_t batch, int64_t row, int64_t col);

}  // namespace tuned::internal::matmul
