// NumPy's rules for the shapes of a matmul.
#pragma once

#include <span>
#include <string>

#include "layout.hpp"

namespace pytuned {

/// As Python prints a tuple.
std::string to_text(std::span<const int64_t> extents);

bool broadcasts_to(std::span<const int64_t> shape, std::span<const int64_t> target);

/// The shape of a @ b, or that of `out` if the batches broadcast to it. Raises ValueError.
Shape result_shape(const Shape& a, const Shape& b, const Shape* out);

}  // namespace pytuned
