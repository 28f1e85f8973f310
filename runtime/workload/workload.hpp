#pragma once

#include <cstddef>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include <optional>
#include "core/problem_text.hpp"
#include "workload/json.hpp"

namespace tuned::internal {

/// A problem of a workload, and how often it is called, where that is known.
struct WorkloadEntry {
  Problem problem;
  std::optional<int64_t> calls{};

  bool operator==(const WorkloadEntry&) const = default;
};

/// A longer workload is refused.
inline constexpr std::size_t kMostWorkloadBytes = std::size_t{64} << 20;

/// Reads a workload as people save it: a JSON array or JSON Lines, with comments, in UTF-8, UTF-16 or UTF-32.
/// An entry without "op" is of the first operation. The result is without_repeats(). Throws invalid_argument or
/// unsupported, naming the line, the entry and the key. Entries of users' own kernels, which misses may hold, are left
/// out, and their operations added to `skipped`.
std::vector<WorkloadEntry> parse_workload(std::string_view text, std::span<const Operation* const> operations,
                                          std::set<std::string>* skipped = nullptr);

/// The same for a file, whose path the errors name too.
std::vector<WorkloadEntry> load_workload(const std::string& path, std::span<const Operation* const> operations,
                                         std::set<std::string>* skipped = nullptr);

Json json_of(const WorkloadEntry& entry);
/// One entry of a workload, on one line: {"op": "matmul", "dtype": "int32", "m": 1024, "n": 2048, "k": 512}.
std::string workload_json(const WorkloadEntry& entry);
/// A JSON array with an entry on each line.
std::string workload_json(std::span<const WorkloadEntry> entries);

/// A value as people type it, in the one spelling that operations read: " 1E3" gives "1000", and the shape "8 × 8 × 4"
/// gives "8x8x4".
std::string plain_spelling(std::string_view key, std::string_view value);

/// Each problem once, where it first appears, with the sum of its calls.
std::vector<WorkloadEntry> without_repeats(std::span<const WorkloadEntry> entries);

}  // namespace tuned::internal
