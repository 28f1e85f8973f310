// Reading the fields of a problem, for Operation::parse. Every error is invalid_argument, and names the key.
#pragma once

#include <optional>
#include <span>
#include <string>
#include <string_view>

#include "base/dtype.hpp"
#include "core/problem.hpp"

namespace tuned::internal {

using Words = std::span<const std::string_view>;

void refuse_other_keys(const Fields& fields, std::string_view operation, Words keys);
void refuse_both(const Fields& fields, std::string_view key, std::string_view other);

/// A value without its white space, in lower case.
std::optional<std::string> find_text(const Fields& fields, std::string_view key);
/// The index of a value that must be one of `words`.
std::optional<std::size_t> find_word(const Fields& fields, std::string_view key, Words words);

uint64_t parse_number(std::string_view key, std::string_view text, uint64_t least, uint64_t most);
int64_t parse_extent(std::string_view key, std::string_view text, uint64_t least);
DType parse_type(std::string_view key, std::string_view text);

}  // namespace tuned::internal
