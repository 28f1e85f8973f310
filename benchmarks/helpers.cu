// What the benchmarks need of a GPU besides their contenders. CuPy would compile a kernel for each type instead.

/// Keeps the stream busy while the host queues the work that is timed.
extern "C" __global__ void hold(unsigned long long duration_ns) {
  const auto now_ns = [] {
    unsigned long long time_ns;
    asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(time_ns));
    return time_ns;
  };
  for (const auto start_ns = now_ns(); now_ns() - start_ns < duration_ns;) {
  }
}

/// Random bits by SplitMix64; or, for `digits` other than 0, floats in [-1, 1] with so many significant bits.
extern "C" __global__ void fill(unsigned long long* words, long long count, unsigned long long seed, int digits) {
  const long long index = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (index >= count) return;
  unsigned long long word = seed + index * 0x9E3779B97F4A7C15ULL;
  word = (word ^ word >> 30) * 0xBF58476D1CE4E5B9ULL;
  word = (word ^ word >> 27) * 0x94D049BB133111EBULL;
  word ^= word >> 31;
  const auto as_float = [](unsigned long long bits) -> unsigned long long {
    return __float_as_uint(static_cast<int>(bits) * 0x1p-31F);
  };
  for (int shift = 0; shift < 64 && (digits == 8 || digits == 11); shift += 16) {
    const float value = static_cast<short>(word >> shift) * 0x1p-15F;
    unsigned short bits = __float_as_uint(value) >> 16;
    if (digits == 11) asm("cvt.rn.f16.f32 %0, %1;" : "=h"(bits) : "f"(value));
    word ^= ((word >> shift ^ bits) & 0xFFFF) << shift;
  }
  if (digits == 24) word = as_float(word >> 32) << 32 | as_float(word);
  if (digits == 53) word = __double_as_longlong(static_cast<long long>(word) * 0x1p-63);
  words[index] = word;
}

/// Copies the elements that lie at `offsets` bytes from `from`.
extern "C" __global__ void gather(char* to, const char* from, const long long* offsets, long long count, int bytes) {
  const long long index = blockIdx.x * static_cast<long long>(blockDim.x) + threadIdx.x;
  if (index >= count) return;
  for (int byte = 0; byte < bytes; ++byte) to[index * bytes + byte] = from[offsets[index] + byte];
}
