// Turns both operands into byte planes, in one launch. It absorbs every type, stride, edge and alignment.
#pragma once

#include "bytes.cuh"
#include "planes.cuh"

namespace tuned::kernels {

/// The inverse, modulo one small modulus, of the product of the other `count` - 1.
TUNED_INLINE constexpr u32 cofactor_inverse(int index, int count) {
  const u32 modulus = small_modulus(index);
  u32 cofactor = 1;
  for (int other = 0; other < count; ++other) {
    if (other != index) cofactor = cofactor * small_modulus(other) % modulus;
  }
  u32 inverse = 1;
  while (inverse * cofactor % modulus != 1) ++inverse;
  return inverse;
}

/// The residue of scale * (x - 2^(bits - 1) if `biased`) is that of `start` plus the dot product of x's bytes with
/// these.
struct ByteWeights {
  u32 low;
  u32 high;
  u32 start;
};

TUNED_INLINE constexpr ByteWeights byte_weights(u32 modulus, u32 scale, int bytes, bool biased) {
  u64 weights = 0;
  u32 top = 0;
  for (int byte = 0; byte < bytes; ++byte, scale = scale * 256 % modulus) {
    weights |= u64(scale) << 8 * byte;
    top = scale;
  }
  return {u32(weights), u32(weights >> 32), biased ? (modulus - top * 128 % modulus) % modulus : 0};
}

/// One operand's way into planes. Its elements become numbers of `kBits` bits, signed or not: by a remainder if
/// `kReduces`, and otherwise by dropping the bits above. `kScales` folds the inverses of the cofactors into residues.
template <class T, bool kAlongK, int kBits, bool kSigned, bool kReduces, int kPlanes, bool kResidues, bool kScales>
class Packer {
 public:
  TUNED_INLINE static void run(const PackJob& job, const Modulus& modulus, u32 block) {
    constexpr int kBlockRows = pack_block_rows(sizeof(T));
    const u32 blocks_rows = u32(divide_up(job.rows, kBlockRows));
    const u32 blocks_k = u32(divide_up(job.k, kDepthMultiple));
    const u32 batch = block / (blocks_rows * blocks_k);
    const u32 within = block % (blocks_rows * blocks_k);

    // Neighbouring blocks read neighbouring memory. A warp covers one slab of eight groups of rows.
    const u32 chunk = kAlongK ? threadIdx.x % 4 : threadIdx.x / 8 % 4;
    const u32 group = (kAlongK ? threadIdx.x / 4 % 8 : threadIdx.x % 8) + threadIdx.x / 64 * 8;
    const i64 slab = i64(kAlongK ? within % blocks_k : within / blocks_rows) * 2 + threadIdx.x / 32 % 2;
    const i64 block_row = i64(kAlongK ? within / blocks_k : within % blocks_rows) * kBlockRows;
    const i64 row = block_row + group * kRows;
    const i64 k = slab * kSlabDepth + chunk * 16;
    if (row >= job.rows) return;

    Source source;
    source.load(job.source, job.source.at<T>(batch, row, k), job.rows - row, job.k - k,
                Source::has_vectors(job.source));
    u8* to = job.planes.at(batch, 0, slab, block_row);
#pragma unroll
    for (int r = 0; r < kRows; ++r) {
      Word words[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) words[i] = normalise(source.at(r, i), modulus);
      write_planes(words, to + swizzled_offset(group * kRows + r, chunk), job.planes.plane_stride);
    }
  }

 private:
  static constexpr int kRows = pack_block_rows(sizeof(T)) / 32;
  using Source = Patch<T, kRows, 16, kAlongK>;
  using Word = Select<(kBits > 32), u64, u32>;

  /// The number in two's complement. A signed remainder lies in (-q / 2, q / 2].
  TUNED_INLINE static Word normalise(T element, const Modulus& modulus) {
    if constexpr (kReduces) {
      const u64 rest = modulus.remainder_of(element);
      return Word(kSigned && rest > modulus.value / 2 ? rest - modulus.value : rest);
    } else if constexpr (kResidues && kSigned) {
      constexpr int kSpare = kBitsOf<Word> - kBits;
      return Word(Select<(kBits > 32), i64, i32>(Word(element) << kSpare) >> kSpare);
    } else {
      return Word(element);
    }
  }

  TUNED_INLINE static void write_planes(const Word (&words)[16], u8* to, i64 plane_stride) {
    unroll<kPlanes>([&](auto index) {
      constexpr int kPlane = decltype(index)::value;
      u32 digits[16];
#pragma unroll
      for (int i = 0; i < 16; ++i) digits[i] = digit<kPlane>(words[i]);
      const Vector<u32, 4> bytes = gather_bytes(digits, kResidues ? 0 : kPlane % 4);
      *reinterpret_cast<Vector<u32, 4>*>(to + kPlane * plane_stride) = bytes;
    });
  }

  /// The half of the word that holds a limb, or a word whose low byte is a residue.
  template <int kPlane>
  TUNED_INLINE static u32 digit(Word word) {
    if constexpr (kResidues) {
      constexpr u32 kModulus = small_modulus(kPlane);
      constexpr u32 kScale = kScales ? cofactor_inverse(kPlane, kPlanes) : 1;
      constexpr ByteWeights kWeights = byte_weights(kModulus, kScale, sizeof(Word), kSigned);
      if constexpr (kModulus == 256) return u32(word) * kScale;
      if constexpr (kSigned) word ^= Word(1) << (kBitsOf<Word> - 1);
      u32 sum = dot_bytes(u32(word), kWeights.low, kWeights.start);
      if constexpr (sizeof(Word) == 8) sum = dot_bytes(u32(u64(word) >> 32), kWeights.high, sum);
      // The rounded-up reciprocal is off by under 2^-32, and sum < 2^20, so the quotient is off by under 2^-12 < 1 / m.
      return sum - multiply_high(sum, 0xFFFFFFFFU / kModulus + 1) * kModulus;
    } else {
      return u32(u64(word) >> kPlane / 4 * 32);
    }
  }
};

/// Config: kResidues, and for each of A and B the parameters of its Packer.
template <class Config>
struct Pack {
  using Arguments = PackArguments;
  static constexpr int kThreads = kPackThreads;
  static constexpr int kBlocksPerProcessor = 2;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    if (blockIdx.x < arguments.a.blocks) {
      Packer<typename Config::A, Config::kAAlongK, Config::kABits, Config::kASigned, Config::kAReduces,
             Config::kAPlanes, Config::kResidues, true>::run(arguments.a, arguments.modulus, blockIdx.x);
    } else {
      Packer<typename Config::B, Config::kBAlongK, Config::kBBits, Config::kBSigned, Config::kBReduces,
             Config::kBPlanes, Config::kResidues, false>::run(arguments.b, arguments.modulus,
                                                              blockIdx.x - arguments.a.blocks);
    }
  }
};

}  // namespace tuned::kernels
