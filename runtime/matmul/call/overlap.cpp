#include "matmul/call/overlap.hpp"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdlib>
#include <numeric>
#include <span>
#include <utility>

namespace tuned::internal::matmul {
namespace {

/// One axis of an operand: it adds 0 to `steps` times its stride to an offset.
struct Stride {
  int64_t stride = 0;
  int64_t steps = 0;

  [[nodiscard]] int64_t reach() const { return stride * steps; }
};

std::array<Stride, 3> terms_of(const Operand& operand) {
  const View& view = operand.view;
  return {{{view.col_stride, operand.cols - 1},
           {view.row_stride, operand.rows - 1},
           {view.batch_stride, operand.batch - 1}}};
}

/// Walking an axis backwards visits the same addresses, so signs do not matter. An axis without steps gets stride 0.
std::array<Stride, 3> forward_terms_of(const Operand& operand, int64_t scale) {
  std::array<Stride, 3> terms = terms_of(operand);
  for (Stride& term : terms) term.stride = term.steps == 0 ? 0 : std::abs(term.stride) * scale;
  return terms;
}

/// For a positive divisor.
template <class T>
T floor_div(T value, T divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}

/// An x with x * value = 1 modulo `modulus`, for coprime numbers, by the extended Euclidean algorithm.
int64_t inverse(int64_t value, int64_t modulus) {
  int64_t x = 1;
  for (int64_t next = 0; modulus != 0; value = std::exchange(modulus, value % modulus)) {
    x = std::exchange(next, x - value / modulus * next);
  }
  return x;
}

/// Whether i x.stride + j y.stride = l z.stride for some i, j and l, not all zero, each within plus or minus its axis's
/// steps: that is, whether two elements collide. By symmetry l >= 0. The strides of x and y are positive.
bool has_collision(const Stride& x, const Stride& y, const Stride& z) {
  const int64_t common = std::gcd(x.stride, y.stride);
  const Int128 p = x.stride / common;
  const Int128 q = y.stride / common;
  // With l = 0 the solutions are the multiples of (q, -p).
  if (q <= x.steps && p <= y.steps) return true;

  const Int128 p_inverse = inverse(x.stride / common, y.stride / common);
  for (int64_t l = 1; l <= z.steps; ++l) {
    if (l * z.stride % common != 0) continue;
    // i p + j q = t means i = t / p modulo q, and |j| <= y.steps means |t - i p| <= y.steps q.
    const Int128 t = l * z.stride / common;
    const Int128 least = std::max<Int128>(-x.steps, -floor_div(y.steps * q - t, p));
    const Int128 most = std::min<Int128>(x.steps, (t + y.steps * q) / p);
    const Int128 solution = t * p_inverse;
    if (solution + floor_div(most - solution, q) * q >= least) return true;
  }
  return false;
}

/// Sorts terms by stride, and joins neighbours whose sums leave no gap between them. Returns those that are left.
std::span<const Stride> simplify(std::span<Stride> terms) {
  std::ranges::sort(terms, {}, &Stride::stride);
  std::size_t count = 0;
  for (const Stride term : terms) {
    if (term.stride == 0) continue;
    Stride* const last = count > 0 ? &terms[count - 1] : nullptr;
    if (last != nullptr && term.stride % last->stride == 0 && term.stride <= last->reach() + last->stride) {
      last->steps += term.reach() / last->stride;
    } else {
      terms[count++] = term;
    }
  }
  return terms.first(count);
}

/// Whether some sum of the terms lies in [low, high], trying the longest stride first. True once the budget is spent.
bool may_reach(std::span<const Stride> terms, int64_t low, int64_t high, int& budget) {
  if (terms.empty()) return low <= 0 && high >= 0;
  const Stride& longest = terms.back();
  const std::span<const Stride> rest = terms.first(terms.size() - 1);
  int64_t common = longest.stride;
  int64_t rest_reach = 0;
  for (const Stride& term : rest) {
    common = std::gcd(common, term.stride);
    rest_reach += term.reach();
  }
  if (floor_div(high, common) * common < low) return false;

  const int64_t first = std::max<int64_t>(0, -floor_div(rest_reach - low, longest.stride));
  const int64_t last = std::min(longest.steps, floor_div(high, longest.stride));
  for (int64_t step = first; step <= last; ++step) {
    const int64_t taken = step * longest.stride;
    if (--budget < 0 || may_reach(rest, low - taken, high - taken, budget)) return true;
  }
  return false;
}

/// The addresses of an operand's lowest and highest elements.
Offsets addresses_of(const Operand& operand) {
  const auto [lowest, highest] = offsets_of(operand);
  const Int128 address = reinterpret_cast<std::uintptr_t>(operand.view.data);
  return {address + lowest * size_bytes(operand.type), address + highest * size_bytes(operand.type)};
}

/// Counts x's elements up from its lowest and y's down from its highest. Two of them share a byte when the sum of both
/// walks is less than an element short of the `distance` between those ends, or beyond it.
[[gnu::noinline]] bool may_meet(const Operand& x, const Operand& y, int64_t distance) {
  const int x_bytes = size_bytes(x.type);
  const int y_bytes = size_bytes(y.type);
  std::array<Stride, 6> terms;
  std::ranges::copy(forward_terms_of(x, x_bytes), terms.begin());
  std::ranges::copy(forward_terms_of(y, y_bytes), terms.begin() + 3);
  int budget = 4096;
  return may_reach(simplify(terms), distance - x_bytes + 1, distance + y_bytes - 1, budget);
}

}  // namespace

Offsets offsets_of(const Operand& operand) {
  const auto reach = [](int64_t stride, int64_t extent) { return Int128{stride} * (extent - 1); };
  const auto& [data, row_stride, col_stride, batch_stride] = operand.view;
  const Int128 last =
      reach(row_stride, operand.rows) + reach(col_stride, operand.cols) + reach(batch_stride, operand.batch);
  if ((row_stride | col_stride | batch_stride) >= 0) return {0, last};
  Int128 lowest = 0;
  for (const Stride& term : terms_of(operand)) lowest += Int128{std::min<int64_t>(term.stride, 0)} * term.steps;
  return {lowest, last - lowest};
}

bool overlaps_itself(const Operand& operand) {
  if (operand.empty()) return false;
  if (operand.batch == 1 && operand.view.col_stride == 1 && operand.view.row_stride >= operand.cols) return false;
  std::array<Stride, 3> terms = forward_terms_of(operand, 1);
  std::ranges::sort(terms, {}, &Stride::stride);
  bool nested = true;
  int64_t reach = 0;
  for (const Stride& term : terms) {
    if (term.steps == 0) continue;
    if (term.stride == 0) return true;
    nested = nested && term.stride > reach;
    reach += term.reach();
  }
  if (nested) return false;
  // So at least two axes have steps. The loop is over the shortest, which has at most the cube root of the elements.
  std::ranges::sort(terms, {}, &Stride::steps);
  return has_collision(terms[2], terms[1], terms[0]);
}

bool may_overlap(const Operand& x, const Operand& y) {
  if (x.empty() || y.empty()) return false;
  const Offsets x_ends = addresses_of(x);
  const Offsets y_ends = addresses_of(y);
  return x_ends.highest + size_bytes(x.type) > y_ends.lowest && y_ends.highest + size_bytes(y.type) > x_ends.lowest &&
         may_meet(x, y, static_cast<int64_t>(y_ends.highest - x_ends.lowest));
}

}  // namespace tuned::internal::matmul
