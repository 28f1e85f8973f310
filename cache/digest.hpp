#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

namespace tuned::cache {

/// A 128-bit digest of a sequence of parts. Databases store it, so it is the same on every machine and in every
/// release: BLAKE2b, 16 bytes long, over numbers as 8 little-endian bytes and texts as their length and then their
/// bytes.
class Digest {
 public:
  Digest();

  Digest& add(std::string_view text);
  Digest& add(std::int64_t number);

  /// Of the parts so far, as 32 lower-case digits.
  [[nodiscard]] std::string hex() const;

 private:
  void absorb(std::string_view bytes);
  void compress(bool last);

  std::array<std::uint64_t, 8> state_;
  std::array<unsigned char, 128> block_{};
  std::size_t filled_ = 0;
  std::uint64_t total_bytes_ = 0;
};

}  // namespace tuned::cache
