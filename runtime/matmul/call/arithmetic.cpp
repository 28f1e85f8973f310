#include "matmul/call/arithmetic.hpp"

#include <algorithm>
#include <bit>
#include <string_view>
#include <utility>

#include "base/error.hpp"
#include "base/scalar.hpp"

namespace tuned::internal::matmul {
namespace {

int default_beta(const Request& request) { return request.addend ? 1 : 0; }

int promised_bits(std::string_view name, int bits, DType type) {
  if (bits == TUNED_AUTO_BITS) return size_bits(type);  // until the values have been seen
  if (bits < 0 || bits > size_bits(type)) {
    fail(ErrorCode::invalid_argument, "{} is {}, but must be from 1 to {} for {}", name, bits, size_bits(type),
         name_of(type));
  }
  return bits == 0 ? size_bits(type) : bits;
}

/// The modulus that `modulus` or `c_bits` asks for, from 1 to 2^64; 0 if neither does.
Uint128 wanted_modulus(const Request& request) {
  if (request.c_bits < 0 || request.c_bits > 64) {
    fail(ErrorCode::invalid_argument, "c_bits is {}, but must be from 1 to 64", request.c_bits);
  }
  const Uint128 modulus = request.c_bits != 0 ? Uint128{1} << request.c_bits : request.modulus;
  if (request.modulus != 0 && request.modulus != modulus) {
    fail(ErrorCode::invalid_argument, "the modulus is {}, but c_bits asks for 2^{}", request.modulus, request.c_bits);
  }
  const DType type = request.c.type;
  if (modulus > Uint128{1} << value_bits(type)) {
    const auto asked =
        request.c_bits != 0 ? fmt::format("2^{} (c_bits)", request.c_bits) : fmt::format("{}", request.modulus);
    fail(ErrorCode::invalid_argument, "the remainders of the modulus {} do not fit c's type: {} allows at most 2^{}",
         asked, name_of(type), value_bits(type));
  }
  return modulus;
}

Arithmetic integer_arithmetic(const Request& request) {
  if (request.precision != Precision::full)
    fail(ErrorCode::invalid_argument, "precision is for floats; an integer product is exact");
  Arithmetic result{.a_bits = promised_bits("a_bits", request.a_bits, request.a.type),
                    .b_bits = promised_bits("b_bits", request.b_bits, request.b.type),
                    .c_bits = sum_bits(request.c.type)};
  const Int128 alpha = integer_value("alpha", request.alpha, 1);
  const Int128 beta = integer_value("beta", request.beta, default_beta(request));
  const Uint128 modulus = wanted_modulus(request);
  const auto largest = modulus != 0 ? static_cast<uint64_t>(modulus - 1) : kernels::low_mask(result.c_bits);

  uint64_t kept = largest;
  if (request.rings) {
    if (request.c_bits != 0)
      fail(ErrorCode::invalid_argument, "c_bits is {}, but there are several moduli", request.c_bits);
    result.modulus = kernels::make_ring(request.modulus, longest_bits(request.modulus)).scaled;
    result.alpha.integer = static_cast<uint64_t>(alpha);
    result.beta.integer = static_cast<uint64_t>(beta);
    result.alpha_is_negative = alpha < 0;
    result.beta_is_negative = beta < 0;
    kept = ~uint64_t{0};
  } else if ((largest & (largest + 1)) == 0) {
    // A modulus of 1 keeps no bit of alpha or beta, so that the result is zero whatever the width.
    result.c_bits = std::max(std::popcount(largest), 1);
    result.alpha.integer = static_cast<uint64_t>(alpha);
    result.beta.integer = static_cast<uint64_t>(beta);
  } else {
    const kernels::Modulus q = result.modulus = kernels::make_modulus(request.modulus);
    const auto remainder = [&](Int128 value) {
      return value < 0 ? q.remainder_of(static_cast<int64_t>(value)) : q.reduce(static_cast<uint64_t>(value));
    };
    result.alpha.integer = remainder(alpha);
    result.beta.integer = remainder(beta);
    kept = ~uint64_t{0};
  }
  result.has_product = request.a.cols != 0 && (result.alpha.integer & kept) != 0;
  result.has_addend = (result.beta.integer & kept) != 0;
  return result;
}

void refuse_integer_options(const Request& request) {
  const auto refuse = [&](std::string_view name, auto value) {
    if (value == 0) return;
    const bool is_auto = name.ends_with("bits") && value == TUNED_AUTO_BITS;
    fail(ErrorCode::invalid_argument, "{} is {}, but is for integers, not {}", name,
         is_auto ? "auto" : std::to_string(value), name_of(request.c.type));
  };
  refuse("modulus", request.modulus);
  refuse("a_bits", request.a_bits);
  refuse("b_bits", request.b_bits);
  refuse("c_bits", request.c_bits);
}

/// With factors of 0 or 1, the count is not zero just if the product or the addend is true.
Arithmetic boolean_arithmetic(const Request& request) {
  refuse_integer_options(request);
  Arithmetic result = integer_arithmetic(request);
  for (const auto& [name, factor] : {std::pair("alpha", result.alpha), std::pair("beta", result.beta)}) {
    if (factor.integer > 1) fail(ErrorCode::invalid_argument, "{} must be 0 or 1 in a product into bool", name);
  }
  return result;
}

Arithmetic wide_arithmetic(const Request& request) {
  Arithmetic result = integer_arithmetic(request);
  if (request.modulus != 0 || request.c_bits != 0 || request.addend || result.alpha.integer != 1 ||
      result.beta.integer != 0) {
    fail(ErrorCode::invalid_argument, "a wide product takes no modulus, c_bits, addend, alpha or beta");
  }
  result.c_bits *= 2;
  return result;
}

Arithmetic float_arithmetic(const Request& request) {
  refuse_integer_options(request);
  Arithmetic result{
      .a_bits = size_bits(request.a.type), .b_bits = size_bits(request.b.type), .c_bits = size_bits(request.c.type)};
  result.alpha.real = real_value("alpha", request.alpha, 1);
  result.beta.real = real_value("beta", request.beta, default_beta(request));
  result.has_product = request.a.cols != 0 && result.alpha.real != 0;
  result.has_addend = result.beta.real != 0;
  // An empty sum is +0. Times -1 it is -0, which added to any x gives x, be that +0 or -0; alone it must stay +0.
  if (!result.has_product) result.alpha.real = result.has_addend ? -1 : 1;
  return result;
}

}  // namespace

Arithmetic arithmetic_of(const Request& request) {
  if (request.high) return wide_arithmetic(request);
  if (request.c.type == DType::boolean) return boolean_arithmetic(request);
  return is_integer(request.c.type) ? integer_arithmetic(request) : float_arithmetic(request);
}

}  // namespace tuned::internal::matmul
