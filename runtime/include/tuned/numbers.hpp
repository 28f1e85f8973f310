// Holders that take a number of any type without loss, so that options need no casts.
#pragma once

#include <tuned/tuned.h>

#include <cstdint>
#include <limits>
#include <string>
#include <tuned/error.hpp>
#include <type_traits>

namespace tuned {
namespace detail {

template <class T>
inline constexpr bool kIsInteger =
    std::is_integral_v<T> && !std::is_same_v<T, bool> && sizeof(T) <= sizeof(std::uint64_t);

}  // namespace detail

// NOLINTBEGIN(modernize-use-constraints): this header is C++17

/// An option that counts something. A negative value is refused when the option is used.
class Natural {
 public:
  constexpr Natural() = default;

  template <class T, std::enable_if_t<detail::kIsInteger<T>, int> = 0>
  constexpr Natural(T value) : bits_(static_cast<std::uint64_t>(+value)) {
    if constexpr (std::is_signed_v<T>) negative_ = value < 0;
  }

  /// Throws invalid_argument, naming the option, unless the value lies between 0 and the largest T.
  template <class T>
  [[nodiscard]] T as(const char* option) const {
    if (negative_) refuse(std::string(option) + " is negative: -" + std::to_string(0 - bits_));
    if (bits_ > static_cast<std::uint64_t>(std::numeric_limits<T>::max())) {
      refuse(std::string(option) + " is too large: " + std::to_string(bits_));
    }
    return static_cast<T>(bits_);
  }

 private:
  [[noreturn]] static void refuse(const std::string& message) { throw Error(ErrorCode::invalid_argument, message); }

  std::uint64_t bits_ = 0;
  bool negative_ = false;
};

/// alpha or beta: an exact 64-bit integer, or a double.
class Scalar {
 public:
  /// The option's default.
  Scalar() = default;

  template <class T,
            std::enable_if_t<detail::kIsInteger<T> || std::is_same_v<T, float> || std::is_same_v<T, double>, int> = 0>
  Scalar(T value) {
    if constexpr (std::is_floating_point_v<T>) {
      raw_.kind = TUNED_SCALAR_REAL;
      raw_.value.as_real = static_cast<double>(value);
    } else if constexpr (std::is_signed_v<T>) {
      raw_.kind = TUNED_SCALAR_SIGNED;
      raw_.value.as_signed = +value;
    } else {
      raw_.kind = TUNED_SCALAR_UNSIGNED;
      raw_.value.as_unsigned = value;
    }
  }

  [[nodiscard]] const tuned_scalar& raw() const { return raw_; }

 private:
  tuned_scalar raw_{};
};

// NOLINTEND(modernize-use-constraints)

}  // namespace tuned
