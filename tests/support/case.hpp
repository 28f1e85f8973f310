#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <tuned/options.hpp>

#include "base/dtype.hpp"
#include "base/numeric.hpp"

namespace tuned::testing {

using internal::DType;
using internal::Int128;
using internal::Uint128;
using std::int64_t;
using std::uint64_t;

/// The types of a product, and the options that change what it means. Zero leaves an option out.
struct Arithmetic {
  DType a = DType::int32;
  DType b = a;
  DType c = a;
  uint64_t modulus = 0;
  int a_bits = 0;
  int b_bits = 0;
  int c_bits = 0;
  Precision precision = Precision::full;
};

struct Sizes {
  int64_t m = 1;
  int64_t n = 1;
  int64_t k = 1;
  int64_t batch = 1;
};

/// How a batch of matrices lies in memory. All is counted in elements.
struct Geometry {
  int64_t rows = 1;
  int64_t cols = 1;
  int64_t batch = 1;
  int64_t row_stride = 0;
  int64_t col_stride = 0;
  int64_t batch_stride = 0;
  int64_t misalignment = 0;  ///< of the lowest address, from a multiple of 256 bytes
};

/// How an input is filled. Integers are cut to the bits that were promised.
struct Values {
  enum class Pattern : std::uint8_t {
    random,
    extremes,    ///< the ends of the range, zero, one, and the neighbours of the modulus and of its half
    edge_bytes,  ///< words of the bytes 00, 7F, 80 and FF
    constant,
  };

  Pattern pattern = Pattern::random;
  Int128 constant = 0;
};

/// One call of matmul, in full: the same case always has the same bytes.
struct Case {
  uint64_t seed = 0;
  Arithmetic arithmetic{};
  Geometry a{};
  Geometry b{};
  Geometry c{};
  std::optional<Geometry> addend{};
  Values a_values{};
  Values b_values{};
  Int128 alpha = 1;  ///< in a float problem, alpha and beta count quarters
  Int128 beta = 0;
  bool a_prepared = false;
  bool b_prepared = false;
};

/// alpha or beta of a float problem.
inline double real_factor(Int128 quarters) { return static_cast<double>(quarters) / 4; }

/// Row-major operands without padding; alpha is 1 and beta 0.
Case dense_case(const Arithmetic& arithmetic, const Sizes& sizes);

/// The ends of the range of `bits` bits with a type's signedness; 0 bits are the type's own.
Int128 lowest_value(DType type, int bits);
Int128 highest_value(DType type, int bits);
/// The value in that range which has the low bits of `word`.
Int128 wrapped_value(uint64_t word, DType type, int bits);

/// For values from -2^63 to 2^64 - 1.
std::string decimal(Int128 value);
std::string to_string(const Case& call);

}  // namespace tuned::testing
