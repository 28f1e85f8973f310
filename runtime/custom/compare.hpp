#pragma once

#include <cstddef>
#include <optional>
#include <string>

#include "custom/declaration.hpp"

namespace tuned::internal::custom {

/// What an output holds before a check. As a float it is tiny, so that it does not absorb what is added to it.
inline constexpr std::byte kPoison{0xA5};

/// The first element of a buffer that is wrong, in words. Floats have the declaration's tolerance, and a NaN matches a
/// NaN; all else must have the same bits.
std::optional<std::string> first_difference(const Declaration& declaration, const Parameter& parameter,
                                            const std::byte* actual, const std::byte* expected, std::size_t bytes);

}  // namespace tuned::internal::custom
