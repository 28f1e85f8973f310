#pragma once

#include <tuned/kernel.h>

#include <array>
#include <optional>
#include <span>
#include <string>
#include <vector>

#include "base/dtype.hpp"
#include "core/problem.hpp"

namespace tuned::internal::custom {

inline constexpr std::size_t kMostParameters = 64;
inline constexpr std::size_t kMostTunables = 64;
inline constexpr std::size_t kMostValues = 4096;
inline constexpr std::size_t kMostSourceBytes = std::size_t{16} << 20;

struct Tunable {
  std::string name;
  std::vector<int> values;  ///< the default first
};

/// One parameter of the kernel function.
struct Parameter {
  tuned_role role = TUNED_ROLE_VALUE;
  std::optional<DType> type{};  ///< nothing if it is no number
  std::size_t bytes = 0;        ///< of the value, or of one element

  [[nodiscard]] bool is_buffer() const { return role >= TUNED_ROLE_IN; }
  [[nodiscard]] bool is_written() const { return role >= TUNED_ROLE_OUT; }
  [[nodiscard]] bool is_checked() const { return role == TUNED_ROLE_OUT || role == TUNED_ROLE_IN_OUT; }
  /// "float32", or "bytes12".
  [[nodiscard]] std::string type_name() const;
};

/// A user's kernel; tuned_kernel_declaration has the contracts. The callbacks may be called only during its launches.
struct Declaration {
  std::string name;
  std::string source;
  std::string file;  ///< for the compiler's log
  std::string function;
  std::vector<Tunable> tunables;
  std::vector<Parameter> parameters;

  void* context = nullptr;
  decltype(tuned_kernel_declaration::allows) allows = nullptr;
  decltype(tuned_kernel_declaration::geometry) geometry = nullptr;
  decltype(tuned_kernel_declaration::reference) reference = nullptr;
  std::optional<double> tolerance{};
  double absolute_tolerance = 0;

  /// Throws invalid_argument unless it is complete, and all that will be pasted into source text is a name.
  void validate() const;
  /// The sizes of a call. Throws invalid_argument unless the arguments fit the parameters.
  [[nodiscard]] Extents extents_of(std::span<const tuned_argument> arguments) const;
  /// Passes a callback's result on, and throws invalid_argument if it is a failure.
  int checked(int result, std::string_view callback) const;  // NOLINT(modernize-use-nodiscard)
};

/// What Bindings::arguments points to. It refers to `given`, which must fit the parameters.
struct Arguments {
  Arguments(std::span<const Parameter> parameters, std::span<const tuned_argument> given) : values(given) {
    for (std::size_t at = 0; at < given.size(); ++at) {
      addresses[at] = parameters[at].is_buffer() ? static_cast<const void*>(&given[at].data) : given[at].data;
    }
  }

  std::span<const tuned_argument> values;
  std::array<const void*, kMostParameters> addresses;  ///< for Launch::parameters
};

}  // namespace tuned::internal::custom
