#pragma once

#include <optional>
#include <stdexcept>
#include <string>
#include <vector>

#include "core/problem.hpp"
#include "select/shard.hpp"

namespace tuned::internal::tuner {

/// A mistake in the command line, which has an exit status of its own.
class UsageError : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

struct Options {
  void (*command)(const Options&) = nullptr;

  std::string database;  ///< empty for the library's own
  bool json = false;
  std::vector<std::string> devices;

  std::string operation;  ///< empty unless one is named
  std::vector<std::string> dtypes;
  std::vector<std::string> shapes;
  Fields fields;  ///< what the other flags say of a problem, by workload key
  std::vector<std::string> workloads;
  bool misses = false;

  bool force = false;
  bool exhaustive = false;
  std::optional<double> budget_s;
  Shard shard;

  std::vector<std::string> paths;  ///< what merge reads, or what export or report writes
  std::vector<std::string> architectures;
  std::optional<double> tolerance;
};

/// Nothing if all that was asked for is the help or the version, which it has printed. Throws UsageError.
std::optional<Options> parse_options(int count, const char* const* arguments);

}  // namespace tuned::internal::tuner
