// The last step of every matmul: c = alpha sum + beta addend, in the problem's arithmetic.
#pragma once

#include "common/half.cuh"
#include "common/modular.cuh"
#include "common/view.cuh"

namespace tuned::kernels {

/// alpha or beta. An integer problem has `integer`: modulo 2^64, or the remainder if there is a modulus.
union Factor {
  u64 integer;
  f64 real;
};

struct Output {
  View c;
  View addend;  ///< null data when beta is zero, so that it is never read
  Factor alpha;
  Factor beta;
  u64 mask;         ///< the bits that a wrapped result keeps
  Modulus modulus;  ///< a value of zero unless there is one that is no power of two

  [[nodiscard]] TUNED_INLINE Output transposed() const {
    return {c.transposed(), addend.transposed(), alpha, beta, mask, modulus};
  }
};

/// The type in which products are summed and handed to the output: wrapped, a remainder, or a float.
template <class C, bool kModular>
using SumFor = Select<kIsFloat<C>, Select<kIsHalf<C>, f32, C>, Select<kModular || sizeof(C) == 8, u64, u32>>;

/// The element of c for a sum and, if there is an addend, its element.
template <class C, bool kModular>
TUNED_INLINE C combine(const Output& out, SumFor<C, kModular> sum, const C* addend) {
  using Sum = SumFor<C, kModular>;
  if constexpr (kIsFloat<C>) {
    sum *= Sum(out.alpha.real);
    return C(addend != nullptr ? sum + Sum(out.beta.real) * Sum(*addend) : sum);
  } else if constexpr (kModular) {
    const Modulus& q = out.modulus;
    sum = q.scale(sum, out.alpha.integer);
    if (addend == nullptr) return C(sum);
    const bool reduced = u64(*addend) < q.value;  // a modulus fits C, so no negative number passes
    return C(q.add(sum, q.scale(reduced ? u64(*addend) : q.remainder_of(*addend), out.beta.integer)));
  } else {
    sum *= Sum(out.alpha.integer);
    if (addend != nullptr) sum += Sum(out.beta.integer) * Sum(*addend);
    return C(sum & Sum(out.mask));
  }
}

/// Writes one element of c.
template <class C, bool kModular>
TUNED_INLINE void store(const Output& out, i64 batch, i64 row, i64 col, SumFor<C, kModular> sum) {
  const C* addend = out.addend.data != nullptr ? out.addend.at<C>(batch, row, col) : nullptr;
  *out.c.at<C>(batch, row, col) = combine<C, kModular>(out, sum, addend);
}

}  // namespace tuned::kernels
