// Number types and small helpers. Templates include no standard header, since NVRTC has none.
// A template without device intrinsics also compiles on the host, where the runtime shares its arithmetic.
#pragma once

#ifdef __CUDACC__
#define TUNED_INLINE __device__ __forceinline__
#else
#define TUNED_INLINE inline
#endif

namespace tuned::kernels {

using i8 = signed char;
using u8 = unsigned char;
using i16 = short;
using u16 = unsigned short;
using i32 = int;
using u32 = unsigned;
using i64 = long long;
using u64 = unsigned long long;
using u128 = __uint128_t;
using f32 = float;
using f64 = double;

template <bool kFirst, class First, class Second>
struct Selector {
  using Type = First;
};
template <class First, class Second>
struct Selector<false, First, Second> {
  using Type = Second;
};
template <bool kFirst, class First, class Second>
using Select = typename Selector<kFirst, First, Second>::Type;

template <class First, class Second>
constexpr bool kIsSame = false;
template <class T>
inline constexpr bool kIsSame<T, T> = true;
template <class T>
constexpr bool kIsSigned = T(-1) < T(0);
template <class T>
constexpr int kBitsOf = 8 * int(sizeof(T));

template <class T>
TUNED_INLINE constexpr T smaller(T a, T b) {
  return a < b ? a : b;
}
template <class T>
TUNED_INLINE constexpr T larger(T a, T b) {
  return a < b ? b : a;
}
template <class T>
TUNED_INLINE constexpr T divide_up(T value, int divisor) {
  return (value + T(divisor) - 1) / T(divisor);
}

/// The lowest `bits` bits set, for 0 to 64.
TUNED_INLINE constexpr u64 low_mask(int bits) { return bits >= 64 ? ~0ULL : (1ULL << bits) - 1; }

/// The largest power of two, up to 16, that divides a size.
TUNED_INLINE constexpr u64 vector_alignment(u64 bytes) { return smaller(bytes & (0 - bytes), 16ULL); }

/// Neighbouring elements that move as one, in accesses of up to 16 bytes.
template <class T, int kCount>
struct alignas(vector_alignment(sizeof(T) * kCount)) Vector {
  T at[kCount];
};

template <int kValue>
struct Index {
  static constexpr int value = kValue;
};

/// Calls body(Index<0>) to body(Index<kCount - 1>): a loop whose index is a constant expression.
template <int kCount, int kFirst = 0, class Body>
TUNED_INLINE void unroll(const Body& body) {
  if constexpr (kFirst < kCount) {
    body(Index<kFirst>{});
    unroll<kCount, kFirst + 1>(body);
  }
}

}  // namespace tuned::kernels
