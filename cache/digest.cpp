#include "cache/digest.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

namespace tuned::cache {
namespace {

static_assert(std::endian::native == std::endian::little);

using Words = std::array<std::uint64_t, 16>;

// The constants and the rounds are those of RFC 7693.
constexpr std::size_t kDigestBytes = 16;
constexpr std::size_t kRounds = 12;
constexpr std::array<std::uint64_t, 8> kInitial{0x6a09e667f3bcc908, 0xbb67ae8584caa73b, 0x3c6ef372fe94f82b,
                                                0xa54ff53a5f1d36f1, 0x510e527fade682d1, 0x9b05688c2b3e6c1f,
                                                0x1f83d9abfb41bd6b, 0x5be0cd19137e2179};
constexpr std::array<std::array<std::uint8_t, 16>, 10> kSchedule{{
    {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15},
    {14, 10, 4, 8, 9, 15, 13, 6, 1, 12, 0, 2, 11, 7, 5, 3},
    {11, 8, 12, 0, 5, 2, 15, 13, 10, 14, 3, 6, 7, 1, 9, 4},
    {7, 9, 3, 1, 13, 12, 11, 14, 2, 6, 5, 10, 4, 0, 15, 8},
    {9, 0, 5, 7, 2, 4, 10, 15, 14, 1, 11, 12, 6, 8, 3, 13},
    {2, 12, 6, 10, 0, 11, 8, 3, 4, 13, 7, 5, 15, 14, 1, 9},
    {12, 5, 1, 15, 14, 13, 4, 10, 0, 7, 6, 3, 9, 2, 8, 11},
    {13, 11, 7, 14, 12, 1, 3, 9, 5, 0, 15, 4, 8, 6, 2, 10},
    {6, 15, 14, 9, 11, 3, 0, 8, 12, 2, 13, 7, 1, 4, 10, 5},
    {10, 2, 8, 4, 7, 6, 1, 5, 15, 11, 9, 14, 3, 12, 13, 0},
}};

inline void mix(std::uint64_t& a, std::uint64_t& b, std::uint64_t& c, std::uint64_t& d, std::uint64_t x,
                std::uint64_t y) {
  a += b + x;
  d = std::rotr(d ^ a, 32);
  c += d;
  b = std::rotr(b ^ c, 24);
  a += b + y;
  d = std::rotr(d ^ a, 16);
  c += d;
  b = std::rotr(b ^ c, 63);
}

inline void run_round(Words& v, const Words& m, const std::array<std::uint8_t, 16>& s) {
  mix(v[0], v[4], v[8], v[12], m[s[0]], m[s[1]]);
  mix(v[1], v[5], v[9], v[13], m[s[2]], m[s[3]]);
  mix(v[2], v[6], v[10], v[14], m[s[4]], m[s[5]]);
  mix(v[3], v[7], v[11], v[15], m[s[6]], m[s[7]]);
  mix(v[0], v[5], v[10], v[15], m[s[8]], m[s[9]]);
  mix(v[1], v[6], v[11], v[12], m[s[10]], m[s[11]]);
  mix(v[2], v[7], v[8], v[13], m[s[12]], m[s[13]]);
  mix(v[3], v[4], v[9], v[14], m[s[14]], m[s[15]]);
}

}  // namespace

Digest::Digest() : state_(kInitial) { state_[0] ^= 0x01010000 | kDigestBytes; }

Digest& Digest::add(std::string_view text) {
  add(static_cast<std::int64_t>(text.size()));
  absorb(text);
  return *this;
}

Digest& Digest::add(std::int64_t number) {
  const auto bytes = std::bit_cast<std::array<char, sizeof number>>(number);
  absorb({bytes.data(), bytes.size()});
  return *this;
}

std::string Digest::hex() const {
  Digest last = *this;
  std::fill(last.block_.begin() + filled_, last.block_.end(), 0);
  last.compress(true);

  constexpr std::string_view kDigits = "0123456789abcdef";
  const auto bytes = std::bit_cast<std::array<unsigned char, sizeof state_>>(last.state_);
  std::string text;
  for (std::size_t index = 0; index < kDigestBytes; ++index) {
    text += {kDigits[bytes[index] / 16], kDigits[bytes[index] % 16]};
  }
  return text;
}

void Digest::absorb(std::string_view bytes) {
  while (!bytes.empty()) {
    // A full block waits for more input, since the last one is compressed differently.
    if (filled_ == block_.size()) compress(false);
    const std::size_t count = std::min(bytes.size(), block_.size() - filled_);
    std::memcpy(&block_[filled_], bytes.data(), count);
    filled_ += count;
    total_bytes_ += count;
    bytes.remove_prefix(count);
  }
}

void Digest::compress(bool last) {
  const auto message = std::bit_cast<Words>(block_);
  Words work;
  std::ranges::copy(state_, work.begin());
  std::ranges::copy(kInitial, work.begin() + 8);
  work[12] ^= total_bytes_;
  if (last) work[14] = ~work[14];
  for (std::size_t round = 0; round < kRounds; ++round) run_round(work, message, kSchedule[round % kSchedule.size()]);
  for (std::size_t index = 0; index < state_.size(); ++index) state_[index] ^= work[index] ^ work[index + 8];
  filled_ = 0;
}

}  // namespace tuned::cache
