// The kernels' divisions by multiplication, against the compiler's own.
#include <doctest/doctest.h>

#include <vector>

#include "base/random.hpp"
#include "kernel_templates/common/index_divisor.cuh"
#include "kernel_templates/common/modular.cuh"

namespace tuned::kernels {
namespace {

/// For each length, the ends of its range and some numbers between.
std::vector<u64> numbers_of_up_to(int bits, internal::Random& random) {
  std::vector<u64> numbers;
  for (int length = 1; length <= bits; ++length) {
    const u64 least = u64{1} << (length - 1);
    numbers.insert(numbers.end(), {least, least | 1, low_mask(length)});
    for (int draw = 0; draw < 4; ++draw) numbers.push_back(least | random.next() % least);
  }
  return numbers;
}

TEST_CASE("an IndexDivisor gives quotient and remainder, also next to the last multiple under 2^31") {
  internal::Random random;
  int wrong = 0;
  for (const u64 value : numbers_of_up_to(31, random)) {
    const IndexDivisor divisor = make_index_divisor(static_cast<i64>(value));
    const u64 last_multiple = low_mask(31) / value * value;
    for (const u64 x : {0ULL, value - 1, value, last_multiple - 1, last_multiple, low_mask(31), random.next() >> 33}) {
      auto quotient = static_cast<u32>(x);
      wrong += divisor.take_remainder(quotient) != x % value || quotient != x / value ? 1 : 0;
    }
  }
  CHECK(wrong == 0);
}

/// Of numbers that are made from a quotient and a remainder, with either sign.
template <class Rest, int kSteps>
int wrong_remainders(u64 q, internal::Random& random) {
  const Modulus modulus = make_modulus(q);
  const u64 most = low_mask(smaller(32 * kSteps, 63));
  int wrong = 0;
  for (const u64 quotient : {0ULL, 1ULL, most, most / 2, random.next() & most, random.next() & most}) {
    for (const u64 rest : {0ULL, q - 1, q / 2, random.next() % q}) {
      const auto reduce = [&]<bool kSigned>(u128 x) {
        const u32 words[] = {u32(x), u32(x >> 32), u32(x >> 64), u32(x >> 96)};
        return modulus.reduce_words<Rest, kSteps, kSigned>(words);
      };
      const u128 number = u128(quotient) * q + rest;
      wrong += reduce.template operator()<false>(number) != rest ? 1 : 0;
      wrong += reduce.template operator()<true>(0 - number) != (q - rest) % q ? 1 : 0;
    }
  }
  return wrong;
}

TEST_CASE("long division by words gives the remainder, for moduli of every length") {
  internal::Random random;
  for (const u64 q : numbers_of_up_to(64, random)) {
    CAPTURE(q);
    if (q >> 32 == 0) {
      CHECK(wrong_remainders<u32, 1>(q, random) + wrong_remainders<u32, 2>(q, random) +
                wrong_remainders<u32, 3>(q, random) ==
            0);
    } else {
      CHECK(wrong_remainders<u64, 1>(q, random) + wrong_remainders<u64, 2>(q, random) +
                wrong_remainders<u64, 3>(q, random) ==
            0);
    }
  }
}

}  // namespace
}  // namespace tuned::kernels
