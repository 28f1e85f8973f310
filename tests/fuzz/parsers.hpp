#pragma once

#include <string_view>

namespace tuned::internal::fuzz {

/// Reads a text as a workload, a variant, a stored kind and a shape, and returns how many of the parsers took it.
/// Throws if one fails other than by a refusal, or if what it read does not print and read back the same.
int read_with_every_parser(std::string_view text);

}  // namespace tuned::internal::fuzz
