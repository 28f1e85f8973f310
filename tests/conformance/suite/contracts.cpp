// What a call promises besides its arithmetic.
#include <doctest/doctest.h>

#include "conformance/suite/target.hpp"
#include "support/reference.hpp"
#include "support/staged.hpp"

namespace tuned::testing {
namespace {

using enum DType;

/// The tests share one problem, and so its kernels.
Case square_case(int64_t side = 96) { return dense_case({int32}, {side, side, side}); }

/// The variant of each strategy that the tests force.
std::vector<std::string> variants_for(const Case& call) {
  std::vector<std::string> variants;
  for (const Trial& trial : for_each_strategy({call}, target().info, square_case())) variants.push_back(trial.variant);
  REQUIRE(!variants.empty());
  return variants;
}

/// Runs a case on three square blocks of one array, which start at these elements. The array's rows are 2 sides long.
std::string fault_within_one_array(const std::string& variant, int64_t a_start, int64_t b_start, int64_t c_start) {
  Case call = square_case();
  const int64_t side = call.c.rows;
  call.alpha = -1;
  call.beta = 1;
  const Image array(int32, {1, 4 * side * side, 1, 0, 1});
  const Resident resident(target().device, array);
  const auto block_at = [&](int64_t start) { return Geometry{side, side, 1, 2 * side, 1, 0, start}; };
  const auto view_at = [&](int64_t start) {
    return describe(int32, block_at(start), static_cast<const int32_t*>(resident.view().data) + start);
  };
  const auto block_of = [&](const Image& whole, int64_t start) {
    Image block(int32, block_at(start));
    block.bytes() = whole.bytes();
    return block;
  };

  MatmulOptions options = options_of(call);
  options.variant = variant;
  shared_runtime().matmul(view_at(a_start), view_at(b_start), view_at(c_start), options);
  const Operands before{block_of(array, a_start), block_of(array, b_start), block_of(array, c_start), std::nullopt};
  return find_fault(call, before, block_of(resident.download(), c_start)).value_or("");
}

TEST_CASE("contract: c may share memory with a and b, or lie between their rows") {
  const int64_t side = square_case().c.rows;
  const int64_t lower_half = 2 * side * side;
  for (const std::string& variant : variants_for(square_case())) {
    CAPTURE(variant);
    CHECK(fault_within_one_array(variant, 0, 0, 0) == "");
    CHECK(fault_within_one_array(variant, lower_half, 0, 2 * side + 4) == "");
    CHECK(fault_within_one_array(variant, lower_half, side, lower_half + side) == "");
  }
}

TEST_CASE("contract: a workspace of the size that the query gives serves, at any alignment") {
  for (const std::string& variant : variants_for(square_case())) {
    CAPTURE(variant);
    const Staged staged(target().device, square_case());
    MatmulOptions options{.variant = variant};
    const std::size_t bytes =
        shared_runtime().workspace_bytes(staged.a.view(), staged.b.view(), staged.c.view(), options);
    const std::vector<std::byte> blank(bytes + 1);
    Buffer<std::byte> workspace(target().device, blank);
    options.workspace = {workspace.data() + 1, bytes};
    staged.run(shared_runtime(), options);
    CHECK(staged.fault() == "");
    const bool was_used = workspace.download() != blank;
    CHECK(was_used == (bytes != 0));
  }
}

TEST_CASE("contract: a call stays within the runtime's workspace limit, even one of 0") {
  for (const std::size_t limit_bytes : {0, 300'000}) {
    CAPTURE(limit_bytes);
    const Runtime runtime({.database = ":memory:", .mode = Mode::lookup, .workspace_limit_bytes = limit_bytes});
    const Staged staged(target().device, square_case(target().effort.thorough ? 700 : 160));
    const std::size_t slack_bytes = limit_bytes == 0 ? 0 : internal::kSlotAlignment;
    CHECK(runtime.workspace_bytes(staged.a.view(), staged.b.view(), staged.c.view()) <= limit_bytes + slack_bytes);
    staged.run(runtime);
    CHECK(staged.fault() == "");
  }
}

/// Multiplies by `prepared`, which is the A or the B of `first`, with a new operand of `other` columns or rows.
std::string fault_with_prepared(const Prepared& prepared, const Staged& first, int64_t other,
                                const std::string& variant) {
  const bool is_a = first.call.a_prepared;
  const int64_t side = first.call.c.rows;
  const Case call = dense_case({int32}, is_a ? Sizes{side, other, side} : Sizes{other, side, side});
  Operands operands = make_operands(call);
  (is_a ? operands.a : operands.b) = is_a ? first.before.a : first.before.b;
  const Staged staged(target().device, call, std::move(operands));
  shared_runtime().matmul(is_a ? Input(prepared) : staged.a.view(), is_a ? Input(staged.b.view()) : prepared,
                          staged.c.view(), {.variant = variant});
  return staged.fault();
}

TEST_CASE("contract: one prepared operand serves every size of the other") {
  for (const bool prepares_a : {true, false}) {
    Case call = square_case();
    call.a_prepared = prepares_a;
    call.b_prepared = !prepares_a;
    const Staged first(target().device, call);
    for (const std::string& variant : variants_for(call)) {
      const Prepared prepared = prepare(prepares_a ? first.a.view() : first.b.view());
      for (const int64_t other : {call.c.rows, call.c.rows - 7, call.c.rows - 16}) {
        INFO(variant, ", a is prepared: ", prepares_a, ", the other's extent: ", other);
        CHECK(fault_with_prepared(prepared, first, other, variant) == "");
      }
    }
  }
}

TEST_CASE("smoke: checking accepts the ends of a promised range, and refuses one value beyond") {
  const Runtime runtime({.database = ":memory:", .mode = Mode::lookup, .check = true});
  Case call = dense_case({.a = int32, .a_bits = 10, .b_bits = 10}, {70, 50, 90, 2});
  call.a_values = call.b_values = {Values::Pattern::extremes};
  const Staged kept(target().device, call);
  kept.run(runtime);
  CHECK(kept.fault() == "");

  for (const Int128 value : {512, -513}) {
    Operands operands = make_operands(call);
    value > 0 ? operands.a.set({1, 69, 89}, value) : operands.b.set({0, 0, 0}, value);
    const Staged broken(target().device, call, std::move(operands));
    CHECK(error_of([&] { broken.run(runtime); }) == ErrorCode::broken_promise);
    CHECK((broken.c.download().bytes() == broken.before.c.bytes()));
  }
}

/// Copies each element between an image and the memory of a view with the same extents.
void copy_elements(Image& image, const tuned_matrix& view, bool to_device) {
  const int size = size_bytes(image.type());
  for_each_position(image.geometry(), [&](Position at) {
    const int64_t offset = at.batch * view.batch_stride + at.row * view.row_stride + at.col * view.col_stride;
    std::byte* there = static_cast<std::byte*>(const_cast<void*>(view.data)) + offset * size;
    std::byte* here = &image.bytes()[image.offset_bytes(at)];
    detail::check(to_device ? tuned_upload(target().device, there, here, size)
                            : tuned_download(target().device, here, there, size));
  });
}

TEST_CASE("contract: offsets pass 2^32 elements along every stride") {
  constexpr int64_t kFar = (int64_t{1} << 31) + 4096;
  const Case call = dense_case({int8}, {3, 3, 3, 3});
  Buffer<int8_t> memory(target().device, 2 * kFar + 4096);  // few of its pages are ever touched

  for (const Trial& trial : for_each_strategy({call}, target().info, call)) {
    for (const auto stride : {&Geometry::row_stride, &Geometry::col_stride, &Geometry::batch_stride}) {
      Operands operands = make_operands(call);
      const auto place = [&](Image& image, int64_t start) {
        Geometry geometry{3, 3, 3, 8, 1, 64};
        geometry.*stride += kFar;
        const tuned_matrix view = describe(int8, geometry, memory.data() + start);
        copy_elements(image, view, true);
        return view;
      };
      const tuned_matrix c = place(operands.c, 0);
      shared_runtime().matmul(place(operands.a, 1024), place(operands.b, 2048), c, {.variant = trial.variant});
      Image result = operands.c;
      copy_elements(result, c, false);
      INFO(trial.variant, ", strides of batch ", c.batch_stride, ", row ", c.row_stride, ", col ", c.col_stride);
      CHECK(find_fault(call, operands, result).value_or("") == "");
    }
  }
}

}  // namespace
}  // namespace tuned::testing
