// Hopper's own instructions: wgmma, clusters and bulk copies.
#pragma once

#include "ptx/sm80.cuh"

namespace tuned::kernels {

// clang-format off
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
#define TUNED_SUMS_8(i) TUNED_SUMS_4(i), TUNED_SUMS_4(i + 4)
#define TUNED_SUMS_16(i) TUNED_SUMS_8(i), TUNED_SUMS_8(i + 8)
#define TUNED_SUMS_32(i) TUNED_SUMS_16(i), TUNED_SUMS_16(i + 16)
#define TUNED_SUMS_48(i) TUNED_SUMS_32(i), TUNED_SUMS_16(i + 32)
#define TUNED_SUMS_64(i) TUNED_SUMS_32(i), TUNED_SUMS_32(i + 32)
#define TUNED_SUMS_96(i) TUNED_SUMS_64(i), TUNED_SUMS_32(i + 64)
#define TUNED_SUMS_128(i) TUNED_SUMS_64(i), TUNED_SUMS_64(i + 64)
#define TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands)                                                            \
  "wgmma.mma_async.sync.aligned.m64n" #n k "." sum "." types " {" TUNED_TEXT_##sums "}, " operands ", 1"
#define TUNED_WGMMA_SHARED(k, sum, types, signs, no_transpose, n, sums, operands)                                     \
  asm volatile(TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands) signs no_transpose no_transpose ";"                 \
               : TUNED_SUMS_##sums(0) : "l"(a), "l"(b))
#define TUNED_WGMMA_REGISTERS(k, sum, types, signs, no_transpose, n, sums, operands)                                  \
  asm volatile(TUNED_WGMMA_TEXT(k, sum, types, n, sums, operands) signs no_transpose ";"                              \
               : TUNED_SUMS_##sums(0) : "r"(a[0]), "r"(a[1]), "r"(a[2]), "r"(a[3]), "l"(b))
#define TUNED_WGMMA(n, sums, p, q, r, s, t)                                                                           \
  if constexpr (kSums == sums && sizeof(Source) == sizeof(u64)) {                                                     \
    TUNED_WITH_TYPES(TUNED_WGMMA_SHARED, n, sums, "%" #p ", %" #q);                                                   \
  } else if constexpr (kSums == sums) {                                                                               \
    TUNED_WITH_TYPES(TUNED_WGMMA_REGISTERS, n, sums, "{%" #p ",%" #q ",%" #r ",%" #s "}, %" #t);                      \
  }
// clang-format on

/// Starts d += a b for four warps: 64 rows by 32 bytes times 32 bytes by 2 kSums columns,
/// with the types of mma(). `b` is a tile descriptor; `a` is one too, or the four registers that mma() takes.
template <class A, class B, int kSums, class Source>
TUNED_INLINE void wgmma(u32* d, const Source& a, u64 b) {
  TUNED_WGMMA(8, 4, 4, 5, 6, 7, 8);
  TUNED_WGMMA(16, 8, 8, 9, 10, 11, 12);
  TUNED_WGMMA(32, 16, 16, 17, 18, 19, 20);
  TUNED_WGMMA(64, 32, 32, 33, 34, 35, 36);
  TUNED_WGMMA(96, 48, 48, 49, 50, 51, 52);
  TUNED_WGMMA(128, 64, 64, 65, 66, 67, 68);
  TUNED_WGMMA(192, 96, 96, 97, 98, 99, 100);
  TUNED_WGMMA(256, 128, 128, 129, 130, 131, 132);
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
