// The structs of the C interface, which a caller may have compiled against an older or a newer header.
#pragma once

#include <algorithm>
#include <cstddef>
#include <cstring>
#include <string_view>

#include "api/status.hpp"

namespace tuned::internal {

/// A struct's struct_size. Throws unless some version of the struct, with at least `least_bytes`, could have it.
template <class Struct>
std::size_t size_of_struct(const Struct* given, std::string_view name, std::size_t least_bytes = alignof(Struct)) {
  constexpr std::size_t kMostBytes = 4096;
  const std::size_t bytes = non_null(given, name)->struct_size;
  if (bytes < least_bytes || bytes > kMostBytes || bytes % alignof(Struct) != 0) {
    fail(ErrorCode::invalid_argument, "the struct_size of {} is {}; set it to the struct's sizeof, {}", name, bytes,
         sizeof(Struct));
  }
  return bytes;
}

/// Fields that the caller does not know are zero. Fields that this library does not know must be.
template <class Struct>
Struct read_struct(const Struct* given, std::string_view name, std::size_t least_bytes = alignof(Struct)) {
  const std::size_t bytes = size_of_struct(given, name, least_bytes);
  if (bytes == sizeof(Struct)) return *given;
  const auto* source = reinterpret_cast<const unsigned char*>(given);
  for (std::size_t at = sizeof(Struct); at < bytes; ++at) {
    if (source[at] != 0) {
      fail(ErrorCode::unsupported, "byte {} of {} sets a field that tuned {} does not have", at, name, tuned_version());
    }
  }
  Struct known{};
  std::memcpy(&known, source, std::min(bytes, sizeof known));
  return known;
}

/// Null means that every field has its default.
template <class Struct>
Struct read_optional_struct(const Struct* given, std::string_view name) {
  return given != nullptr ? read_struct(given, name) : Struct{};
}

}  // namespace tuned::internal
