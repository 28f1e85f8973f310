// Joins the residues of each sum by the Chinese remainder theorem, and writes C.
//
// A's planes carry the inverses of the cofactors, so a sum x with residues r[i] is
//     x = sum(r[i] P / m[i]) - turns P,   where   sum(r[i] / m[i]) = turns + x / P.
// That last sum is taken with 24 fractional bits, and falls short by under 19 * 255 / 2^24 < 2^-11. The host picks P so
// that all possible x span under (1 - 2^-10) P, around zero or from zero upwards, and so `turns` is rounded rightly.
#pragma once

#include "planes.cuh"
#include "ptx.cuh"

namespace tuned::kernels {

/// A warp joins one block of residues. Config: type C; kModular; kModuli; kSigned, if a sum can be negative; kWide, if
/// the cofactors have more than 32 bits that count.
template <class Config>
class Finish {
 public:
  using Arguments = FinishArguments;
  static constexpr int kThreads = kFinishThreads;
  static constexpr int kBlocksPerProcessor = 4;

  TUNED_INLINE static void run(const Arguments& arguments) {
    wait_for_previous_kernel();
    const Residues& residues = arguments.residues;
    const u32 block = blockIdx.x * (kThreads / 32) + threadIdx.x / 32;
    const u32 line = block / residues.blocks_n;
    const u32 batch = line / residues.blocks_m;
    if (batch >= arguments.shape.batch) return;

    const u32 lane = threadIdx.x % 32;
    const u8* from = residues.data + i64(block) * Residues::kBlockBytes + 16 * lane;
    Vector<u32, 4> bytes[kModuli];
#pragma unroll
    for (int plane = 0; plane < kModuli; ++plane) {
      bytes[plane] = *reinterpret_cast<const Vector<u32, 4>*>(from + plane * residues.plane_stride);
    }

    typename Part::Sum sums[Part::kCount];
#pragma unroll
    for (int word = 0; word < 4; ++word) {
      u32 words[kModuli];
#pragma unroll
      for (int plane = 0; plane < kModuli; ++plane) words[plane] = bytes[plane].at[word];
#pragma unroll
      for (int byte = 0; byte < 4; ++byte) sums[byte / 2 * 8 + 2 * word + byte % 2] = join(arguments, words, byte);
    }
    Part::store(arguments.output, arguments.shape, batch, i64(line % residues.blocks_m) * Residues::kRows + lane / 4,
                i64(block % residues.blocks_n) * Residues::kCols + lane % 4 * 2, sums);
  }

 private:
  static constexpr int kModuli = Config::kModuli;
  using Part = OutputPatch<typename Config::C, Config::kModular, 2, 8, 4, 8, 2>;

  /// At most 20 terms, each a byte times 32 bits, go into each half. Their total is under 2^13 q, as reduce() needs.
  TUNED_INLINE static u64 join(const Arguments& arguments, const u32 (&words)[kModuli], int byte) {
    u64 low = 0;
    u64 high = 0;
    const auto add = [&](u32 count, u64 weight) {
      low += u64(count) * u32(weight);
      if constexpr (Config::kWide) high += u64(count) * u32(weight >> 32);
    };
    u32 turns = Config::kSigned ? 1U << 23 : 1U << 13;
    unroll<kModuli>([&](auto index) {
      constexpr int kPlane = decltype(index)::value;
      constexpr u32 kReciprocal = (1U << 24) / small_modulus(kPlane);
      const u32 residue = pick_bytes(words[kPlane], 0, 0x4440 + byte);
      add(residue, arguments.cofactors[kPlane]);
      turns += residue * kReciprocal;
    });
    add(turns >> 24, arguments.minus_product);

    const u128 total = (u128(high) << 32) + low;
    const Modulus& modulus = arguments.output.modulus;
    if constexpr (!Config::kModular) {
      return u64(total);
    } else {
      return Config::kWide ? modulus.reduce(u64(total >> 64), u64(total)) : modulus.reduce(low);
    }
  }
};

}  // namespace tuned::kernels
