#include "matmul.hpp"

#include <algorithm>
#include <utility>

#include "moduli.hpp"
#include "shapes.hpp"

namespace pytuned {
namespace {

tuned_matmul_options c_options(const MatmulOptions& options, Address stream, const tuned_matrix* addend,
                               const Place& place, const Lender& lender) {
  return {.struct_size = sizeof(tuned_matmul_options),
          .precision = options.precision,
          .alpha = to_c(options.alpha),
          .beta = to_c(options.beta),
          .addend = addend,
          .modulus = options.modulus,
          .a_bits = options.a_bits,
          .b_bits = options.b_bits,
          .c_bits = options.c_bits,
          .stream = pointer(stream),
          .variant = c_string(options.variant),
          .workspace = pointer(options.workspace),
          .workspace_bytes = options.workspace_bytes,
          .allocator = lender.allocator(),
          .operands_device = place.device(),
          .device = options.device ? &*options.device : nullptr};
}

/// A vector is a matrix of one row on the left, and of one column on the right.
Batches batches_of(Layout c, Layout a, Layout b, std::vector<Layout> more) {
  std::vector<Layout> layouts;
  layouts.reserve(Batches::kMostArrays);
  layouts.push_back(std::move(c));
  layouts.push_back(std::move(a));
  layouts.push_back(std::move(b));
  std::ranges::move(more, std::back_inserter(layouts));

  const auto insert_axis = [&](Position vector, std::size_t trailing) {
    for (std::size_t position = 0; position < layouts.size(); ++position) {
      if (position == vector || position == kC || position >= kMore) layouts[position].insert_axis(trailing);
    }
  };
  if (layouts[kB].shape.size() == 1) insert_axis(kB, 0);
  if (layouts[kA].shape.size() == 1) insert_axis(kA, 1);
  return Batches(std::move(layouts));
}

Layout broadcast(const char* name, Layout layout, const Shape& shape) {
  if (!broadcasts_to(layout.shape, shape)) {
    refuse("{} has the shape {}, which does not broadcast to the result's {}", name, to_text(layout.shape),
           to_text(shape));
  }
  layout.broadcast_to(shape);
  return layout;
}

/// The moduli of one call.
std::shared_ptr<const tuned_moduli> moduli_of(const tuned_matrix& matrix) {
  constexpr int64_t kBytes = sizeof(uint64_t);
  return moduli_in({TUNED_UINT64,
                    kBytes,
                    std::bit_cast<Address>(matrix.data),
                    {matrix.batch, matrix.rows, matrix.cols},
                    {matrix.batch_stride * kBytes, matrix.row_stride * kBytes, matrix.col_stride * kBytes}});
}

}  // namespace

Matmul::Matmul(nb::object place, const Operand& a, const Operand& b, nb::handle out, nb::handle addend, int32_t dtype,
               Address stream, const MatmulOptions* options)
    : place_(std::move(place)),
      prepared_{nb::cast<const Prepared*>(std::get<2>(a)), nb::cast<const Prepared*>(std::get<2>(b))},
      stream_(stream),
      options_(options != nullptr ? *options : MatmulOptions()),
      out_(out) {
  Layout left = input("a", std::get<0>(a), std::move(*std::get<1>(a)));
  Layout right = input("b", std::get<0>(b), std::move(*std::get<1>(b)));
  const std::optional<Layout> given = out.is_none() ? std::nullopt : std::optional(place_.layout("out", out));
  const Shape shape = result_shape(left.shape, right.shape, given ? &given->shape : nullptr);
  if (given) {
    if (addend.is_none() && dtype == TUNED_BOOL && options_.beta != Scalar()) addend = out;  // so that input() sees it
    if (write_in_place(*given, left, right, addend)) return;
    if (addend.is_none() && !options_.wide) addend = out;
  }
  std::vector<Layout> more = more_inputs(addend, shape);
  if (options_.wide) {
    high_ = place_.empty(shape, dtype);
    more.push_back(Layout::dense(dtype, place_.address(high_), shape));
  }
  result_ = place_.empty(shape, dtype);
  Layout c = Layout::dense(dtype, place_.address(result_), shape);
  batches_ = batches_of(std::move(c), std::move(left), std::move(right), std::move(more));
}

bool Matmul::write_in_place(const Layout& out, const Layout& left, const Layout& right, nb::handle addend) {
  std::vector<Layout> more = more_inputs(addend, out.shape);
  std::optional<Layout> high;
  if (!options_.high.is_none()) {
    high_ = options_.high;
    high = more.emplace_back(place_.layout("high", high_));
    if (high->shape != out.shape)
      refuse("high has the shape {}, but low has {}", to_text(high->shape), to_text(out.shape));
  }
  result_ = nb::borrow(out_);
  batches_ = batches_of(out, left, right, std::move(more));
  if (out.is_aligned() && (!high || high->is_aligned()) && batches_.calls() == 1) return true;

  // Of several calls, one could overwrite what the next reads, or fail with the output half written.
  for (const Layout* output : {&out, high ? &*high : &out}) {
    if (!output->may_overlap_itself()) continue;
    refuse("out overlaps itself: its shape is {}, and its strides are {}", to_text(out.shape),
           to_text(output->strides));
  }
  if (high && out.overlaps(*high)) refuse("high overlaps low; they must lie apart");
  return false;
}

Layout Matmul::input(const char* name, nb::handle array, Layout layout) {
  if (layout.dtype == TUNED_BOOL) return place_.layout(name, copies_.emplace_back(place_.zeros_and_ones(array)));
  if (layout.is_aligned()) return layout;
  place_.assign(copies_.emplace_back(place_.empty(layout.shape, layout.dtype)), array);
  return place_.layout(name, copies_.back());
}

std::vector<Layout> Matmul::more_inputs(nb::handle addend, const Shape& shape) {
  std::vector<Layout> more;
  has_addend_ = !addend.is_none();
  if (has_addend_) more.push_back(broadcast("addend", input("addend", addend, place_.layout("addend", addend)), shape));
  if (!options_.moduli.is_none())
    more.push_back(broadcast("modulus", Layout::from_dlpack(TUNED_UINT64, options_.moduli), shape));
  return more;
}

template <class Function, class... Results>
void Matmul::call_with(Function function, Runtime& runtime, int64_t step, Results*... results) const {
  std::array<tuned_matrix, Batches::kMostArrays> matrices{};
  for (std::size_t array = 0; array < batches_.arrays(); ++array) matrices[array] = batches_.matrix(array, step);
  for (const Position side : {kA, kB}) {
    const Prepared* prepared = prepared_[side - kA];
    if (prepared != nullptr && prepared->is(matrices[side])) matrices[side].prepared = prepared->get();
  }
  Lender lender(place_);
  tuned_matmul_options options = c_options(options_, stream_, has_addend_ ? &matrices[kMore] : nullptr, place_, lender);
  const auto moduli = options_.moduli.is_none() ? nullptr : moduli_of(matrices[kMore + (has_addend_ ? 1 : 0)]);
  options.moduli = moduli.get();
  if (options_.wide) options.high = &matrices[batches_.arrays() - 1];
  tuned_runtime* const handle = runtime.get();
  const tuned_status status =
      without_gil([&] { return function(handle, &matrices[kA], &matrices[kB], &matrices[kC], &options, results...); });
  lender.rethrow();
  check(status, options.variant != nullptr);
}

nb::object Matmul::run(Runtime& runtime) const {
  for (int64_t step = 0; step < batches_.calls(); ++step) {
    if (or_sleep_at_exit(PyErr_CheckSignals) != 0) throw nb::python_error();
    call_with(tuned_matmul, runtime, step);
  }
  const auto delivered = [&](const nb::object& result, nb::handle out) {
    if (out.is_none() || out.is(result)) return result;
    place_.assign(out, result);
    return nb::borrow(out);
  };
  if (!options_.wide) return delivered(result_, out_);
  return nb::make_tuple(delivered(result_, out_), delivered(high_, options_.high));
}

size_t Matmul::workspace_bytes(Runtime& runtime) const {
  size_t most = 0;
  for (int64_t step = 0; step < batches_.calls(); ++step) {
    size_t bytes = 0;
    call_with(tuned_matmul_workspace_bytes, runtime, step, &bytes);
    most = std::max(most, bytes);
  }
  return most;
}

nb::tuple Matmul::explain(Runtime& runtime) const {
  return choice_from([&](tuned_choice* choice) { call_with(tuned_matmul_explain, runtime, 0, choice); });
}

}  // namespace pytuned
