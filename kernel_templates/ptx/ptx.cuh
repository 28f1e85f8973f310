// Every hardware instruction that the templates use. The tests replace this one file to run them on a CPU.
// A shared address is a 32-bit offset into the block's shared memory.
#pragma once

#include "common/half.cuh"

namespace tuned::kernels {

// ---- Any GPU ----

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

/// The warp's index in its block, in a way that shows the compiler that all lanes have the same.
TUNED_INLINE u32 warp_index() { return __shfl_sync(~0U, threadIdx.x / 32, 0); }

TUNED_INLINE i64 clock_cycles() { return clock64(); }

/// c plus the dot product of the unsigned bytes of a and b.
TUNED_INLINE u32 dot_bytes(u32 a, u32 b, u32 c) { return __dp4a(a, b, c); }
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

// ---- sm_80 and later ----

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

#define TUNED_TEXT_4 "%0,%1,%2,%3"
#define TUNED_TEXT_8 TUNED_TEXT_4 ",%4,%5,%6,%7"
#define TUNED_TEXT_16 TUNED_TEXT_8 ",%8,%9,%10,%11,%12,%13,%14,%15"
#define TUNED_TEXT_32 TUNED_TEXT_16 ",%16,%17,%18,%19,%20,%21,%22,%23,%24,%25,%26,%27,%28,%29,%30,%31"
#define TUNED_TEXT_48 TUNED_TEXT_32 ",%32,%33,%34,%35,%36,%37,%38,%39,%40,%41,%42,%43,%44,%45,%46,%47"
#define TUNED_TEXT_64 TUNED_TEXT_48 ",%48,%49,%50,%51,%52,%53,%54,%55,%56,%57,%58,%59,%60,%61,%62,%63"
#define TUNED_TEXT_96 TUNED_TEXT_64 ",%64,%65,%66,%67,%68,%69,%70,%71,%72,%73,%74,%75,%76,%77,%78,%79" \
                                    ",%80,%81,%82,%83,%84,%85,%86,%87,%88,%89,%90,%91,%92,%93,%94,%95"
#define TUNED_TEXT_128 TUNED_TEXT_96 ",%96,%97,%98,%99,%100,%101,%102,%103,%104,%105,%106,%107,%108,%109,%110,%111" \
                                     ",%112,%113,%114,%115,%116,%117,%118,%119,%120,%121,%122,%123,%124,%125,%126,%127"
#define TUNED_SUMS_4(i) "+r"(d[i]), "+r"(d[i + 1]), "+r"(d[i + 2]), "+r"(d[i + 3])
#define TUNED_SUMS_8(i) TUNED_SUMS_4(i), TUNED_SUMS_4(i + 4)
#define TUNED_SUMS_16(i) TUNED_SUMS_8(i), TUNED_SUMS_8(i + 8)
#define TUNED_SUMS_32(i) TUNED_SUMS_16(i), TUNED_SUMS_16(i + 16)
#define TUNED_SUMS_48(i) TUNED_SUMS_32(i), TUNED_SUMS_16(i + 32)
#define TUNED_SUMS_64(i) TUNED_SUMS_32(i), TUNED_SUMS_32(i + 32)
#define TUNED_SUMS_96(i) TUNED_SUMS_64(i), TUNED_SUMS_32(i + 64)
#define TUNED_SUMS_128(i) TUNED_SUMS_64(i), TUNED_SUMS_64(i + 64)

#define TUNED_MMA(k, sum, types, signs, no_transpose, shape)                                                          \
  asm("mma.sync.aligned." shape k ".row.col." sum "." types "." sum                                                   \
      " {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, {%0,%1,%2,%3};"                                                        \
      : TUNED_SUMS_4(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "r"(b0), "r"(b1))
#define TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands, flag)                                                      \
  "{\n.reg .pred adds;\nsetp.ne.u32 adds, " flag ", 0;\n"                                                             \
  "wgmma.mma_async.sync.aligned.m64n" #n k "." sum "." types " {" TUNED_TEXT_##sums "}, " operands ", adds"
#define TUNED_WGMMA_SHARED(k, sum, types, signs, no_transpose, n, sums, operands, flag)                               \
  asm volatile(TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands, flag) signs no_transpose no_transpose ";\n}"           \
               : TUNED_SUMS_##sums(0) : "l"(a), "l"(b), "r"(u32(adds)))
#define TUNED_WGMMA_REGISTERS(k, sum, types, signs, no_transpose, n, sums, operands, flag)                            \
  asm volatile(TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands, flag) signs no_transpose ";\n}"                        \
               : TUNED_SUMS_##sums(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b), "r"(u32(adds)))
#define TUNED_WGMMA(n, sums, p, q, r, s, t, u)                                                                        \
  if constexpr (kSums == sums && sizeof(Source) == sizeof(u64)) {                                                     \
    TUNED_WITH_TYPES(TUNED_WGMMA_SHARED, n, sums, "%" #p ", %" #q, "%" #r);                                           \
  } else if constexpr (kSums == sums) {                                                                               \
    TUNED_WITH_TYPES(TUNED_WGMMA_REGISTERS, n, sums, "{%" #p ",%" #q ",%" #r ",%" #s "}, %" #t, "%" #u);              \
  }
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

// ---- sm_90a ----

/// Starts d += a b, or d = a b unless it `adds`, for four warps: 64 rows by 32 bytes times 32 bytes by 2 kSums columns,
/// with the types of mma(). `b` is a tile descriptor; `a` is one too, or the four registers that mma() takes.
template <class A, class B, int kSums, class Source>
TUNED_INLINE void wgmma(u32* d, const Source& a, u64 b, bool adds = true) {
  TUNED_WGMMA(8, 4, 4, 5, 6, 7, 8, 9);
  TUNED_WGMMA(16, 8, 8, 9, 10, 11, 12, 13);
  TUNED_WGMMA(32, 16, 16, 17, 18, 19, 20, 21);
  TUNED_WGMMA(64, 32, 32, 33, 34, 35, 36, 37);
  TUNED_WGMMA(96, 48, 48, 49, 50, 51, 52, 53);
  TUNED_WGMMA(128, 64, 64, 65, 66, 67, 68, 69);
  TUNED_WGMMA(192, 96, 96, 97, 98, 99, 100, 101);
  TUNED_WGMMA(256, 128, 128, 129, 130, 131, 132, 133);
}

/// Describes rows of 64 bytes in shared memory, in the 64-byte swizzle, with 512 bytes for each eight rows.
/// Adding bytes / 16 to a descriptor moves it by that many bytes.
TUNED_INLINE u64 tile_descriptor(u32 address) {
  return (address & 0x3FFFF) >> 4 | 1ULL << 16 | 32ULL << 32 | 2ULL << 62;
}

/// Describes rows that lie in chunks of 16 bytes: the first chunk of every row, and `chunk_stride` bytes on, the
/// second.
TUNED_INLINE u64 chunks_descriptor(u32 address, u32 chunk_stride) {
  return (address & 0x3FFFF) >> 4 | u64(chunk_stride / 16) << 16 | 8ULL << 32;
}

/// Shows the thread's writes to shared memory, and the copies that it has waited for, to later wgmmas.
TUNED_INLINE void publish_to_wgmmas() { asm volatile("fence.proxy.async.shared::cta;" ::: "memory"); }

/// Orders earlier register accesses before the wgmmas that follow.
TUNED_INLINE void begin_wgmmas() { asm volatile("wgmma.fence.sync.aligned;" ::: "memory"); }
TUNED_INLINE void commit_wgmmas() { asm volatile("wgmma.commit_group.sync.aligned;" ::: "memory"); }
template <int kPending>
TUNED_INLINE void wait_for_wgmmas() {
  asm volatile("wgmma.wait_group.sync.aligned %0;" ::"n"(kPending) : "memory");
}
/// Keeps the compiler from moving a use of the register past the instructions above.
TUNED_INLINE void pin(u32& value) { asm volatile("" : "+r"(value)::"memory"); }

/// A warpgroup gives up registers, or takes those that another gave up.
template <int kCount>
TUNED_INLINE void shrink_registers() {
  asm volatile("setmaxnreg.dec.sync.aligned.u32 %0;" ::"n"(kCount));
}
template <int kCount>
TUNED_INLINE void grow_registers() {
  asm volatile("setmaxnreg.inc.sync.aligned.u32 %0;" ::"n"(kCount));
}

/// Waits for every thread of the cluster.
TUNED_INLINE void sync_cluster() { asm volatile("barrier.cluster.arrive;\nbarrier.cluster.wait;" ::: "memory"); }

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
/// Keeps the barrier's phase from ending before all of this thread's copies so far have.
TUNED_INLINE void hold_for_copies(u32 barrier) {
  asm volatile("cp.async.mbarrier.arrive.shared::cta.b64 [%0];" ::"r"(barrier) : "memory");
}
/// Arrives at the barrier of that address in the cluster's block `rank`.
TUNED_INLINE void arrive_in_block(u32 barrier, u32 rank) {
  asm volatile(
      "{\n.reg .b32 remote;\n"
      "mapa.shared::cluster.u32 remote, %0, %1;\n"
      "mbarrier.arrive.shared::cluster.b64 _, [remote];\n}" ::"r"(barrier),
      "r"(rank)
      : "memory");
}
TUNED_INLINE void arrive_expecting(u32 barrier, u32 bytes) {
  asm volatile("mbarrier.arrive.expect_tx.shared::cta.b64 _, [%0], %1;" ::"r"(barrier), "r"(bytes) : "memory");
}

/// Copies a multiple of 16 bytes, and counts them at the barrier.
TUNED_INLINE void copy_bulk(u32 to, const void* from, u32 bytes, u32 barrier) {
  asm volatile("cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes [%0], [%1], %2, [%3];" ::"r"(to),
               "l"(from), "r"(bytes), "r"(barrier)
               : "memory");
}
/// The same, to that address and barrier in both blocks of a cluster of two.
TUNED_INLINE void copy_bulk_to_pair(u32 to, const void* from, u32 bytes, u32 barrier) {
  asm volatile(
      "cp.async.bulk.shared::cluster.global.mbarrier::complete_tx::bytes.multicast::cluster [%0], [%1], %2, [%3], "
      "%4;" ::"r"(to),
      "l"(from), "r"(bytes), "r"(barrier), "h"(u16(3))
      : "memory");
}

}  // namespace tuned::kernels
