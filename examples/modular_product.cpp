// A product modulo the prime 2^64 - 2^32 + 1 of many proof systems: the matrix of a number-theoretic transform, times
// that of its inverse.
#include <cstdint>
#include <tuned/tuned.hpp>
#include <vector>

#include "example.hpp"

namespace {

constexpr std::uint64_t kPrime = 0xFFFF'FFFF'0000'0001;
constexpr std::uint64_t kGenerator = 7;
constexpr std::int64_t kSize = 256;
using Remainders = std::vector<std::uint64_t>;

std::uint64_t times(std::uint64_t x, std::uint64_t y) {
  return static_cast<std::uint64_t>(__uint128_t{x} * y % kPrime);
}

std::uint64_t power(std::uint64_t base, std::uint64_t exponent) {
  std::uint64_t result = 1;
  for (; exponent != 0; exponent /= 2, base = times(base, base)) {
    if (exponent % 2 == 1) result = times(result, base);
  }
  return result;
}

std::uint64_t inverse(std::uint64_t x) { return power(x, kPrime - 2); }

/// Element (i, j) is root^(i j).
Remainders transform(std::uint64_t root) {
  Remainders matrix(kSize * kSize);
  for (std::int64_t at = 0; at < kSize * kSize; ++at) matrix[at] = power(root, at / kSize * (at % kSize));
  return matrix;
}

void modular_product(int device) {
  const std::uint64_t root = power(kGenerator, (kPrime - 1) / kSize);
  const tuned::Buffer<std::uint64_t> forward(device, transform(root));
  const tuned::Buffer<std::uint64_t> backward(device, transform(inverse(root)));
  tuned::Buffer<std::uint64_t> product(device, kSize * kSize);

  tuned::matmul(tuned::row_major(forward.data(), kSize, kSize), tuned::row_major(backward.data(), kSize, kSize),
                tuned::row_major(product.data(), kSize, kSize), {.alpha = inverse(kSize), .modulus = kPrime});

  Remainders identity(kSize * kSize);
  for (std::int64_t i = 0; i < kSize; ++i) identity[i * kSize + i] = 1;
  confirm(product.download() == identity, "the transform times its inverse is the identity");
}

}  // namespace

int main() { return run_example(modular_product); }
