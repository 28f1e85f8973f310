#include "custom/compare.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <cmath>
#include <cstring>

#include "check/values.hpp"
#include "kernel_templates/check/periodic.cuh"

namespace tuned::internal::custom {
namespace {

/// The numbers of a buffer in host memory.
struct Numbers {
  const std::byte* data;
  DType type;

  [[nodiscard]] Word bits(std::size_t index) const {
    Word word = 0;
    switch (size_bytes(type)) {  // a constant size makes each copy one load
      case 1: std::memcpy(&word, data + index, 1); break;
      case 2: std::memcpy(&word, data + 2 * index, 2); break;
      case 4: std::memcpy(&word, data + 4 * index, 4); break;
      default: std::memcpy(&word, data + 8 * index, 8);
    }
    return word;
  }

  [[nodiscard]] double real(std::size_t index) const {
    return kernels::real_from_bits(bits(index), size_bytes(type), type == DType::bfloat16);
  }

  [[nodiscard]] std::string text(std::size_t index) const {
    if (!is_integer(type)) return fmt::format("{}", real(index));
    const Word word = extended(bits(index), size_bits(type), is_signed(type));
    return is_signed(type) ? std::to_string(static_cast<int64_t>(word)) : std::to_string(word);
  }

  /// Too many 16-bit results have the poison's bits by right.
  [[nodiscard]] bool is_unwritten(std::size_t index) const {
    const std::byte* element = data + index * size_bytes(type);
    return size_bytes(type) > 2 && std::count(element, element + size_bytes(type), kPoison) == size_bytes(type);
  }
};

double mean_size(const Numbers& numbers, std::size_t count) {
  double mean = 0;
  for (std::size_t index = 0; index < count; ++index) {
    if (const double value = numbers.real(index); std::isfinite(value)) {
      mean += std::abs(value) / static_cast<double>(count);
    }
  }
  return mean;
}

/// `count` if none is. A sum that cancels keeps the error of its terms, for whose size the buffer's mean stands in.
std::size_t first_beyond_tolerance(const Declaration& declaration, const Numbers& actual, const Numbers& expected,
                                   std::size_t count) {
  const int bytes = size_bytes(actual.type);
  const double tolerance = declaration.tolerance.value_or(bytes == 8 ? 1e-10 : bytes == 4 ? 1e-4 : 2e-2);
  const double mean = mean_size(expected, count);
  for (std::size_t index = 0; index < count; ++index) {
    if (actual.bits(index) == expected.bits(index)) continue;
    const double given = actual.real(index);
    const double wanted = expected.real(index);
    if (std::isnan(given) && std::isnan(wanted)) continue;
    const double allowed = declaration.absolute_tolerance + tolerance * std::max(std::abs(wanted), mean);
    const bool is_close = std::isfinite(wanted) && std::abs(given - wanted) <= allowed;
    if (!is_close || actual.is_unwritten(index) || expected.is_unwritten(index)) return index;
  }
  return count;
}

}  // namespace

std::optional<std::string> first_difference(const Declaration& declaration, const Parameter& parameter,
                                            const std::byte* actual, const std::byte* expected, std::size_t bytes) {
  if (std::memcmp(actual, expected, bytes) == 0) return std::nullopt;
  auto index =
      static_cast<std::size_t>(std::mismatch(actual, actual + bytes, expected).first - actual) / parameter.bytes;
  if (!parameter.type) return fmt::format("element {} differs", index);

  const Numbers given{actual, *parameter.type};
  const Numbers wanted{expected, *parameter.type};
  const std::size_t count = bytes / parameter.bytes;
  if (!is_integer(*parameter.type)) index = first_beyond_tolerance(declaration, given, wanted, count);
  if (index == count) return std::nullopt;
  if (given.is_unwritten(index)) return fmt::format("element {} was not written", index);
  if (wanted.is_unwritten(index)) return fmt::format("element {} should have been left alone", index);
  return fmt::format("element {} is {}, not {}", index, given.text(index), wanted.text(index));
}

}  // namespace tuned::internal::custom
