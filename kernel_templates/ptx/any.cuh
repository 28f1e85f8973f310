// The instructions of every GPU. This folder has all that the templates use of the hardware, and the tests replace it
// to run them on a CPU. A shared address is a 32-bit offset into the block's shared memory.
#pragma once

#include "common/half.cuh"

namespace tuned::kernels {

/// The block's dynamic shared memory. It is aligned to 1024 bytes, since no template has static shared memory.
TUNED_INLINE u8* shared_memory() {
  extern __shared__ __align__(1024) u8 memory[];
  return memory;
}
TUNED_INLINE u32 shared_address(const void* pointer) { return u32(__cvta_generic_to_shared(pointer)); }

/// Waits for every lane of the warp, and orders their accesses to memory.
TUNED_INLINE void sync_warp() { __syncwarp(); }

/// Makes the compiler compute a word or a pointer here. It would otherwise do so far ahead, or in each of several
/// branches.
template <class T>
TUNED_INLINE T opaque(T value) {
  if constexpr (sizeof(T) == 8) {
    asm volatile("" : "+l"(value));
  } else {
    asm volatile("" : "+r"(value));
  }
  return value;
}

/// Keeps the compiler from moving a use of the register past an asynchronous instruction.
TUNED_INLINE void pin(u32& value) { asm volatile("" : "+r"(value)::"memory"); }

/// The warp's index in its block, in a way that shows the compiler that all lanes have the same.
TUNED_INLINE u32 warp_index() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

/// It goes on while the kernel is switched out, and may advance only once in some microseconds.
TUNED_INLINE i64 clock_ns() {
  i64 now;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Of this processor.
TUNED_INLINE i64 clock_cycles() { return clock64(); }

/// c plus the dot product of the unsigned bytes of a and b.
TUNED_INLINE u32 dot_bytes(u32 a, u32 b, u32 c) {
  asm("dp4a.u32.u32 %0, %1, %2, %0;" : "+r"(c) : "r"(a), "r"(b));  // NVRTC lacks __dp4a before 12.3
  return c;
}
/// Byte i of the result is the byte of high:low that nibble i of the selector names.
TUNED_INLINE u32 pick_bytes(u32 low, u32 high, u32 selector) { return __byte_perm(low, high, selector); }

/// value - floor(value * reciprocal) * divisor, for a value under 2^23. Such an integer has the bits of a subnormal
/// float, and arithmetic on those rounds to integers; so this runs on the float units, far faster than a wide multiply.
TUNED_INLINE u32 subtract_quotient(u32 value, f32 reciprocal, f32 divisor) {
  u32 rest;
  asm("{\n.reg .f32 quotient;\nmul.rz.f32 quotient, %1, %2;\nfma.rn.f32 %0, quotient, %3, %1;\n}"
      : "=r"(rest)
      : "r"(value), "f"(reciprocal), "f"(-divisor));
  return rest;
}

/// Adds to a u32 or u64 in global memory, without waiting for its old value.
template <class T>
TUNED_INLINE void add_in_memory(T* to, T value) {
  atomicAdd(to, value);
}

/// Adds 1, and gives the old value.
TUNED_INLINE u64 count_in_memory(u64* counter) { return atomicAdd(counter, 1ULL); }

/// The nearest integer, ties to even.
TUNED_INLINE i64 round_to_integer(f64 value) { return __double2ll_rn(value); }

/// One access to global memory, of 1, 2 or 4 words. The compiler may split that of a plain Vector.
template <int kWords>
TUNED_INLINE void load_words(Vector<u32, kWords>& to, const Vector<u32, kWords>* from) {
  u32* w = to.at;
  if constexpr (kWords == 4) {
    asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                 : "l"(from)
                 : "memory");
  } else if constexpr (kWords == 2) {
    asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(from) : "memory");
  } else {
    asm volatile("ld.global.u32 %0, [%1];" : "=r"(w[0]) : "l"(from) : "memory");
  }
}
template <int kWords>
TUNED_INLINE void store_words(Vector<u32, kWords>* to, const Vector<u32, kWords>& from) {
  const u32* w = from.at;
  if constexpr (kWords == 4) {
    asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(to), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3])
                 : "memory");
  } else if constexpr (kWords == 2) {
    asm volatile("st.global.v2.u32 [%0], {%1, %2};" ::"l"(to), "r"(w[0]), "r"(w[1]) : "memory");
  } else {
    asm volatile("st.global.u32 [%0], %1;" ::"l"(to), "r"(w[0]) : "memory");
  }
}

/// A kernel that is launched early must call this before it touches global memory. It lets its own successor launch.
TUNED_INLINE void wait_for_previous_kernel() {
#if __CUDA_ARCH__ >= 900
  asm volatile("griddepcontrol.wait;\ngriddepcontrol.launch_dependents;" ::: "memory");
#endif
}

}  // namespace tuned::kernels
