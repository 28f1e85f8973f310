#pragma once

#include <span>
#include <string>
#include <string_view>

#include "core/problem.hpp"

namespace tuned::internal {

/// How the operation of a user's own kernel is named: "kernel:blur". Only its own program can run it.
inline constexpr std::string_view kOwnKernelPrefix = "kernel:";
inline bool is_own_kernel(std::string_view operation) { return operation.starts_with(kOwnKernelPrefix); }

/// A problem's kind as databases store it: "dtype=int32 layout=rc", in the order of the keys.
std::string kind_text(const Problem& problem);
/// Inverts `kind_text`. Throws invalid_argument or unsupported.
Problem parse_problem(const Operation& operation, std::string_view kind, const Extents& extents);

/// The fields of its kind and its extents, which Operation::parse turns into the same problem.
Fields fields_of(const Problem& problem);
/// For messages: "matmul int32 1024x2048x512 b=col".
std::string to_string(const Problem& problem);

/// The operation of this name, in any letter case. The error for an unknown one lists those that exist.
const Operation& find_operation(std::span<const Operation* const> operations, std::string_view name);

}  // namespace tuned::internal
