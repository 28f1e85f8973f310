#include "support/case.hpp"

#include <fmt/core.h>

#include <array>

namespace tuned::testing {
namespace {

Geometry dense(int64_t rows, int64_t cols, int64_t batch) { return {rows, cols, batch, cols, 1, rows * cols}; }

int width(DType type, int bits) { return bits != 0 ? bits : size_bits(type); }

std::string to_string(const Geometry& geometry) {
  const auto& [rows, cols, batch, row_stride, col_stride, batch_stride, misalignment] = geometry;
  return fmt::format("{} of {}x{}, strides: batch {}, row {}, col {}, misaligned by {}", batch, rows, cols,
                     batch_stride, row_stride, col_stride, misalignment);
}

std::string to_string(const Values& values) {
  switch (values.pattern) {
    case Values::Pattern::random: return "random";
    case Values::Pattern::extremes: return "extremes";
    case Values::Pattern::edge_bytes: return "edge bytes";
    case Values::Pattern::constant: break;
  }
  return "all " + decimal(values.constant);
}

std::string describe_input(DType type, int bits, const Geometry& geometry, const Values& values, bool prepared) {
  return fmt::format("{} ({} bits), {}, {}{}", name_of(type), width(type, bits), to_string(geometry), to_string(values),
                     prepared ? ", prepared" : "");
}

}  // namespace

Case dense_case(const Arithmetic& arithmetic, const Sizes& sizes) {
  const auto& [m, n, k, batch] = sizes;
  return {.arithmetic = arithmetic,
          .a = dense(m, k, batch),
          .b = dense(k, n, batch),
          .c = dense(m, n, batch),
          .alpha = is_integer(arithmetic.c) ? 1 : 4};
}

Int128 lowest_value(DType type, int bits) { return is_signed(type) ? -(Int128{1} << (width(type, bits) - 1)) : 0; }

Int128 highest_value(DType type, int bits) { return lowest_value(type, bits) + (Int128{1} << width(type, bits)) - 1; }

Int128 wrapped_value(uint64_t word, DType type, int bits) {
  const Int128 count = Int128{1} << width(type, bits);
  const Int128 low = word & (count - 1);
  return low > highest_value(type, bits) ? low - count : low;
}

std::string decimal(Int128 value) {
  return value < 0 ? std::to_string(static_cast<int64_t>(value)) : std::to_string(static_cast<uint64_t>(value));
}

std::string to_string(const Case& call) {
  const auto& [a, b, c, modulus, a_bits, b_bits, c_bits, precision] = call.arithmetic;
  const auto factor = [&](Int128 value) {
    return is_integer(call.arithmetic.c) ? decimal(value) : fmt::format("{}", real_factor(value));
  };
  return fmt::format(
      "  seed {}, {}x{}x{}, modulus {}, c_bits {}, precision {}, alpha {}, beta {}\n  a: {}\n  b: {}\n  c: {}, {}\n  "
      "addend: {}",
      call.seed, call.c.rows, call.c.cols, call.a.cols, modulus, c_bits,
      std::array{"full", "tf32", "emulated"}.at(static_cast<std::size_t>(precision)), factor(call.alpha),
      factor(call.beta), describe_input(a, a_bits, call.a, call.a_values, call.a_prepared),
      describe_input(b, b_bits, call.b, call.b_values, call.b_prepared), name_of(c), to_string(call.c),
      call.addend ? to_string(*call.addend) : "c");
}

}  // namespace tuned::testing
