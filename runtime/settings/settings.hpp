#pragma once

#include <tuned/tuned.h>

#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "base/resources.hpp"
#include "settings/log.hpp"

namespace tuned::internal {

inline constexpr std::int64_t kDefaultWorkspaceBytes = std::int64_t{4} << 30;

enum class Mode : std::uint8_t { background, tune, lookup, strict };

struct Settings {
  std::string database = ":memory:";
  bool database_is_default = false;  ///< nobody named it, so it is a cache that the library looks after
  std::vector<std::string> shipped{};
  Mode mode = Mode::tune;
  std::string variant{};
  std::optional<std::int64_t> workspace_limit_bytes{};
  bool check = false;
  bool log = false;
  LogSink log_sink{};
  bool stored_cubins = true;
  std::function<bool()> interrupted{};  ///< null if nothing interrupts
  int threads = available_cores();
  int device = TUNED_CPU;            ///< which multiplies matrices in host memory
  std::string lock_folder = "/tmp";  ///< not TMPDIR, which schedulers set for each job
  double lock_patience_s = 30;
  std::size_t most_routes = 32768;
  bool vital_database = false;  ///< a fault of the writable database is an error, not a warning

  /// What a plan may use, whatever is free.
  [[nodiscard]] std::int64_t most_workspace_bytes() const {
    return workspace_limit_bytes.value_or(kDefaultWorkspaceBytes);
  }
  /// Whether calls may lead to searches.
  [[nodiscard]] bool tunes() const { return mode == Mode::background || mode == Mode::tune; }
};

/// Takes what the caller left at zero from the environment. Throws invalid_argument.
Settings resolve_settings(const tuned_settings& given);

/// The same for one setting: else TUNED_THREADS, else OMP_NUM_THREADS, and never more than the available cores.
int resolve_threads(std::int64_t given = 0);

}  // namespace tuned::internal
