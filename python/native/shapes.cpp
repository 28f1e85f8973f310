#include "shapes.hpp"

#include <algorithm>

#include "calls.hpp"

namespace pytuned {
namespace {

using Extents = std::span<const int64_t>;

Extents without_last(Extents shape, std::size_t count) {
  return shape.first(shape.size() - std::min(count, shape.size()));
}

Shape common_batch(const Shape& a, const Shape& b) {
  const Extents longer = without_last(a.size() >= b.size() ? a : b, 2);
  const Extents shorter = without_last(a.size() >= b.size() ? b : a, 2);
  Shape batch;
  batch.reserve(longer.size() + 2);
  batch.assign(longer.begin(), longer.end());
  auto common = batch.end() - std::ssize(shorter);
  for (const int64_t extent : shorter) {
    if (*common == 1) *common = extent;
    ++common;
  }
  if (!broadcasts_to(shorter, batch)) {
    refuse("the batch dimensions of a, {}, and of b, {}, do not broadcast", to_text(a), to_text(b));
  }
  return batch;
}

}  // namespace

std::string to_text(Extents extents) {
  std::string text;
  for (const int64_t extent : extents) text += fmt::format("{}{}", text.empty() ? "" : ", ", extent);
  return fmt::format("({}{})", text, extents.size() == 1 ? "," : "");
}

bool broadcasts_to(Extents shape, Extents target) {
  const auto fits = [](int64_t extent, int64_t wanted) { return extent == 1 || extent == wanted; };
  return shape.size() <= target.size() && std::equal(shape.rbegin(), shape.rend(), target.rbegin(), fits);
}

Shape result_shape(const Shape& a, const Shape& b, const Shape* out) {
  if (a.empty() || b.empty() || a.back() != b[b.size() > 1 ? b.size() - 2 : 0]) {
    refuse("a with the shape {} cannot be multiplied by b with the shape {}", to_text(a), to_text(b));
  }
  Shape shape = common_batch(a, b);
  const std::size_t batch_axes = shape.size();
  if (a.size() > 1) shape.push_back(a[a.size() - 2]);
  if (b.size() > 1) shape.push_back(b.back());
  if (out == nullptr) return shape;

  const std::size_t core_axes = shape.size() - batch_axes;
  if (!broadcasts_to(shape, *out) ||
      !std::ranges::equal(Extents(shape).last(core_axes), Extents(*out).last(core_axes))) {
    refuse("out has the shape {}, but the result has {}", to_text(*out), to_text(shape));
  }
  return *out;
}

}  // namespace pytuned
