// The instructions of compute capability 8.0 and later: asynchronous copies, barriers and mma.sync.
#pragma once

#include "ptx/any.cuh"

namespace tuned::kernels {

/// Copies 16 bytes, if `wanted`; they belong to the group that commit_copies() closes next.
TUNED_INLINE void copy_async(u32 to, const void* from, bool wanted) {
  asm volatile(
      "{\n.reg .pred wanted;\nsetp.ne.u32 wanted, %2, 0;\n@wanted cp.async.cg.shared.global [%0], [%1], 16;\n}" ::"r"(
          to),
      "l"(from), "r"(u32(wanted))
      : "memory");
}
/// The same for 4, 8 or 16 bytes; but unless they `exist`, nothing is read, and zeros are written.
template <int kBytes>
TUNED_INLINE void copy_or_clear_async(u32 to, const void* from, bool exist) {
#define TUNED_COPY(cache)                                                           \
  asm volatile("{\n.reg .pred absent;\nsetp.eq.u32 absent, %3, 0;\ncp.async." cache \
               ".shared.global [%0], [%1], %2, absent;\n}" ::"r"(to),               \
               "l"(from), "n"(kBytes), "r"(u32(exist))                              \
               : "memory")
  if constexpr (kBytes == 16) {
    TUNED_COPY("cg");
  } else {
    TUNED_COPY("ca");
  }
}
TUNED_INLINE void commit_copies() { asm volatile("cp.async.commit_group;" ::: "memory"); }
template <int kPending>
TUNED_INLINE void wait_for_copies() {
  asm volatile("cp.async.wait_group %0;" ::"n"(kPending) : "memory");
}

/// Loads four matrices of 8 rows by 16 bytes. Lane 8 i + r names row r of matrix i, and lane 4 r + t gets its word t.
TUNED_INLINE void load_matrices(u32 (&to)[4], u32 from) {
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(to[0]), "=r"(to[1]), "=r"(to[2]), "=r"(to[3])
               : "r"(from)
               : "memory");
}

// An instruction's text must be a literal, so the preprocessor spells out its types and registers.
// clang-format off
#define TUNED_WITH_TYPES(emit, ...)                                                                      \
  if constexpr (kIsSame<A, f16>) emit("k16", "f32", "f16.f16", ", 1, 1", ", 0", __VA_ARGS__);            \
  else if constexpr (kIsSame<A, bf16>) emit("k16", "f32", "bf16.bf16", ", 1, 1", ", 0", __VA_ARGS__);    \
  else if constexpr (kIsSame<A, f32>) emit("k8", "f32", "tf32.tf32", ", 1, 1", "", __VA_ARGS__);         \
  else if constexpr (kIsSigned<A> && kIsSigned<B>) emit("k32", "s32", "s8.s8", "", "", __VA_ARGS__);     \
  else if constexpr (kIsSigned<A>) emit("k32", "s32", "s8.u8", "", "", __VA_ARGS__);                     \
  else if constexpr (kIsSigned<B>) emit("k32", "s32", "u8.s8", "", "", __VA_ARGS__);                     \
  else emit("k32", "s32", "u8.u8", "", "", __VA_ARGS__)

#define TUNED_SUMS_4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])

#define TUNED_MMA(k, sum, types, signs, no_transpose, shape)                                                          \
  asm("mma.sync.aligned." shape k ".row.col." sum "." types "." sum                                                   \
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                                        \
      : TUNED_SUMS_4(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
// clang-format on

/// d[0..3] += a b for one warp: 16 rows by 32 bytes times 32 bytes by 8 columns. A and B are bytes, whose sums wrap; or
/// both f16, bf16 or f32, which means tf32, and then the sums are the bits of an f32.
template <class A, class B>
TUNED_INLINE void mma(u32* d, const u32 (&a)[4], u32 b0, u32 b1) {
  TUNED_WITH_TYPES(TUNED_MMA, "m16n8");
}

/// The same for four doubles along k. Lane 4 g + t has column t of A's rows g and g + 8, and row t of B's column g.
TUNED_INLINE void mma_doubles(f64* d, f64 a0, f64 a1, f64 b) {
#if __CUDA_ARCH__ >= 900
  asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, {%0,%1,%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a0), "d"(a1), "d"(b));
#else
  asm("mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%0,%1}, {%4}, {%6}, {%0,%1};\n"
      "mma.sync.aligned.m8n8k4.row.col.f64.f64.f64.f64 {%2,%3}, {%5}, {%6}, {%2,%3};"
      : "+d"(d[0]), "+d"(d[1]), "+d"(d[2]), "+d"(d[3])
      : "d"(a0), "d"(a1), "d"(b));
#endif
}

/// A barrier is 8 bytes. A phase ends when it has had `arrivals` arrivals and all the bytes that it expects.
TUNED_INLINE void init_barrier(u32 barrier, int arrivals) {
  asm volatile("mbarrier.init.shared::cta.b64 [%0], %1;" ::"r"(barrier), "r"(arrivals) : "memory");
}
/// Shows new barriers to the copy engine and, after sync_cluster(), to the cluster.
TUNED_INLINE void publish_barriers() {
#if __CUDA_ARCH__ >= 900
  asm volatile("fence.mbarrier_init.release.cluster;\nfence.proxy.async.shared::cta;" ::: "memory");
#endif
}
/// Waits until the phase of that parity has ended. On a new barrier, parity 1 passes at once.
TUNED_INLINE void wait_for_barrier(u32 barrier, u32 parity) {
#if __CUDA_ARCH__ >= 900
#define TUNED_WAIT "try_wait"
#else
#define TUNED_WAIT "test_wait"
#endif
  asm volatile(
      "{\n.reg .pred done;\n"
      "AGAIN: mbarrier." TUNED_WAIT
      ".parity.shared::cta.b64 done, [%0], %1;\n"
      "@!done bra AGAIN;\n}" ::"r"(barrier),
      "r"(parity)
      : "memory");
}
TUNED_INLINE void arrive(u32 barrier) {
  asm volatile("mbarrier.arrive.shared::cta.b64 _, [%0];" ::"r"(barrier) : "memory");
}
/// An arrival that takes place once all of this thread's copies so far have ended.
TUNED_INLINE void arrive_after_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.noinc.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}

}  // namespace tuned::kernels
