// Takes the place of the files in kernel_templates/ptx, which have the contracts, and supplies CUDA's few keywords.
#pragma once

#include "common/half.cuh"
#include "machine_calls.hpp"

#define __global__
#define __grid_constant__
#define __launch_bounds__(...)
#define __syncthreads() tuned::emulator::sync_threads()
#define threadIdx tuned::emulator::coordinates().thread
#define blockIdx tuned::emulator::coordinates().block
#define blockDim tuned::emulator::coordinates().threads
#define gridDim tuned::emulator::coordinates().blocks

namespace tuned::kernels {

using emulator::arrive_after_copies;
using emulator::arrive_in_block;
using emulator::begin_wgmmas;
using emulator::commit_copies;
using emulator::commit_wgmmas;
using emulator::init_barrier;
using emulator::load_matrices;
using emulator::mma_doubles;
using emulator::shared_address;
using emulator::shared_memory;
using emulator::sync_cluster;
using emulator::sync_warp;
using emulator::wait_for_barrier;
using emulator::wait_for_previous_kernel;

inline u32 warp_index() { return threadIdx.x / 32; }

inline i64 clock_ns() {
  static i64 now = 0;
  return now += 1000;
}

inline i64 clock_cycles() { return clock_ns(); }

[[gnu::no_sanitize("address", "undefined")]] inline u32 dot_bytes(u32 a, u32 b, u32 c) {
  return c + (a & 255) * (b & 255) + (a >> 8 & 255) * (b >> 8 & 255) + (a >> 16 & 255) * (b >> 16 & 255) +
         (a >> 24) * (b >> 24);
}

[[gnu::no_sanitize("address", "undefined")]] inline u32 pick_bytes(u32 low, u32 high, u32 selector) {
  const u64 bytes = u64(high) << 32 | low;
  u32 picked = 0;
  for (int index = 0; index < 4; ++index) picked |= u32(bytes >> 8 * (selector >> 4 * index & 7) & 255) << 8 * index;
  return picked;
}

inline u32 subtract_quotient(u32 value, f32 reciprocal, f32 divisor) {
  return value - u32(f64(value) * reciprocal) * u32(divisor);
}

template <class T>
void add_in_memory(T* to, T value) {
  *to += value;
}

inline u64 count_in_memory(u64* counter) { return (*counter)++; }

inline i64 round_to_integer(f64 value) { return __builtin_llrint(value); }

inline void copy_async(u32 to, const void* from, bool wanted) {
  if (wanted) emulator::copy_async(to, from, 16);
}
template <int kBytes>
void copy_or_clear_async(u32 to, const void* from, bool exist) {
  alignas(16) static constexpr u8 kZeros[kBytes] = {};
  emulator::copy_async(to, exist ? from : kZeros, kBytes);
}

template <int kWords>
void load_words(Vector<u32, kWords>& to, const Vector<u32, kWords>* from) {
  to = *from;
}
template <int kWords>
void store_words(Vector<u32, kWords>* to, const Vector<u32, kWords>& from) {
  *to = from;
}

template <int kPending>
void wait_for_copies() {
  emulator::wait_for_copies(kPending);
}

template <class T>
constexpr emulator::Element kElement = kIsSame<T, u8>     ? emulator::Element::u8
                                       : kIsSame<T, i8>   ? emulator::Element::i8
                                       : kIsSame<T, f16>  ? emulator::Element::f16
                                       : kIsSame<T, bf16> ? emulator::Element::bf16
                                                          : emulator::Element::tf32;

template <class A, class B>
void mma(u32* d, const u32 (&a)[4], u32 b0, u32 b1) {
  emulator::mma(d, a, b0, b1, {kElement<A>, kElement<B>});
}

/// The other fields of a descriptor never vary, so the emulator has them built in.
inline u64 tile_descriptor(u32 address) { return address >> 4; }
inline u64 chunks_descriptor(u32 address, u32 chunk_stride) { return address >> 4 | u64(chunk_stride) << 32; }

template <class A, class B, int kSums, class Source>
void wgmma(u32* d, const Source& a, u64 b) {
  static_assert(kSums == 4 || kSums == 8 || kSums == 16 || kSums == 48 || (kSums % 32 == 0 && kSums <= 128));
  if constexpr (sizeof(Source) == sizeof(u64)) {
    emulator::wgmma({d, kSums, {kElement<A>, kElement<B>}, nullptr, u32(a << 4), u32(b << 4), u32(b >> 32)});
  } else {
    emulator::wgmma({d, kSums, {kElement<A>, kElement<B>}, &a[0], 0, u32(b << 4), u32(b >> 32)});
  }
}

template <int kPending>
void wait_for_wgmmas() {
  emulator::wait_for_wgmmas(kPending);
}

inline void pin(u32&) {}
template <class T>
T opaque(T value) {
  return value;
}
template <int kCount>
void shrink_registers() {}
template <int kCount>
void grow_registers() {}
inline void publish_barriers() {}
inline void publish_to_wgmmas() {}

inline void arrive(u32 barrier) { emulator::arrive(barrier, 0); }
inline void arrive_expecting(u32 barrier, u32 bytes) { emulator::arrive(barrier, bytes); }

inline void copy_bulk(u32 to, const void* from, u32 bytes, u32 barrier) {
  emulator::copy_bulk(to, from, bytes, barrier, false);
}
inline void copy_bulk_to_pair(u32 to, const void* from, u32 bytes, u32 barrier) {
  emulator::copy_bulk(to, from, bytes, barrier, true);
}

}  // namespace tuned::kernels
