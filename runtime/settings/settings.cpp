#include "settings/settings.hpp"

#include <algorithm>
#include <cstdlib>
#include <limits>
#include <memory>

#include "base/error.hpp"
#include "base/path.hpp"
#include "base/text.hpp"
#include "cache/database.hpp"

namespace tuned::internal {
namespace {

/// Empty if it is not set. A set-user-ID program sees none, since a database holds code.
std::string_view variable(const char* name) {
  const char* value = secure_getenv(name);
  return value != nullptr ? value : "";
}

std::string default_database() {
  constexpr std::string_view kFile = "tuned/calibration.db";
  // The XDG specification has relative paths ignored.
  if (const auto cache = variable("XDG_CACHE_HOME"); cache.starts_with('/')) return fmt::format("{}/{}", cache, kFile);
  if (const auto home = variable("HOME"); home.starts_with('/')) return fmt::format("{}/.cache/{}", home, kFile);
  return std::string(cache::Database::kInMemory);
}

void resolve_database(const char* given, Settings& settings) {
  const std::string named(given != nullptr && *given != '\0' ? given : variable("TUNED_DB"));
  settings.database_is_default = named.empty();
  settings.database = named.empty() ? default_database() : with_home_folder(named);
}

std::vector<std::string> resolve_shipped(const tuned_settings& given) {
  std::vector<std::string> paths;
  if (given.shipped == nullptr) {
    if (given.shipped_count != 0) {
      fail(ErrorCode::invalid_argument, "shipped is null, but shipped_count is {}", given.shipped_count);
    }
    for (const std::string_view path : split(variable("TUNED_SHIPPED_DB"), ':')) {
      if (!path.empty()) paths.emplace_back(path);
    }
  }
  for (std::size_t index = 0; index < given.shipped_count; ++index) {
    const char* path = given.shipped[index];
    if (path == nullptr || *path == '\0') fail(ErrorCode::invalid_argument, "shipped database {} has no path", index);
    paths.emplace_back(path);
  }
  for (std::string& path : paths) path = with_home_folder(path);
  return paths;
}

Mode resolve_mode(int given, bool has_shipped) {
  switch (given) {
    case TUNED_MODE_TUNE: return Mode::tune;
    case TUNED_MODE_LOOKUP: return Mode::lookup;
    case TUNED_MODE_STRICT: return Mode::strict;
    case TUNED_MODE_BACKGROUND: return Mode::background;
    case TUNED_MODE_DEFAULT: break;
    default: fail(ErrorCode::invalid_argument, "the mode {} is no tuned_mode", given);
  }
  const std::string text = lower_case(trim(variable("TUNED_MODE")));
  if (text.empty()) return has_shipped ? Mode::lookup : Mode::background;
  if (text == "background") return Mode::background;
  if (text == "tune") return Mode::tune;
  if (text == "lookup") return Mode::lookup;
  if (text == "strict") return Mode::strict;
  fail(ErrorCode::invalid_argument, "TUNED_MODE is '{}'; it takes background, tune, lookup or strict",
       variable("TUNED_MODE"));
}

std::optional<bool> given_switch(std::string_view name, int given) {
  if (given == TUNED_SWITCH_DEFAULT) return std::nullopt;
  if (given != TUNED_SWITCH_ON && given != TUNED_SWITCH_OFF) {
    fail(ErrorCode::invalid_argument, "the setting {} is {}, which is no tuned_switch", name, given);
  }
  return given == TUNED_SWITCH_ON;
}

bool resolve_switch(std::string_view name, int given, const char* variable_name) {
  if (const auto on = given_switch(name, given)) return *on;
  const std::string text = lower_case(trim(variable(variable_name)));
  if (text == "1" || text == "on" || text == "true" || text == "yes") return true;
  if (text.empty() || text == "0" || text == "off" || text == "false" || text == "no") return false;
  fail(ErrorCode::invalid_argument, "{} is '{}'; it takes 1 or 0", variable_name, variable(variable_name));
}

int resolve_device(const std::int32_t* given) {
  if (given != nullptr) {
    if (*given >= TUNED_CPU) return *given;
    fail(ErrorCode::invalid_argument, "the setting device is {}, but GPUs count from 0, and the CPU is -1", *given);
  }
  const std::string text = lower_case(trim(variable("TUNED_DEVICE")));
  if (text.empty() || text == "cpu") return TUNED_CPU;
  if (const int ordinal = to_number<int>(text).value_or(-1); ordinal >= 0) return ordinal;
  fail(ErrorCode::invalid_argument, "TUNED_DEVICE is '{}'; it takes a GPU's number, or cpu", variable("TUNED_DEVICE"));
}

void resolve_callbacks(const tuned_settings& given, Settings& settings) {
  const std::shared_ptr<void> context(given.log_context, [release = given.log_release](void* owned) {
    if (release != nullptr) release(owned);
  });
  if (given.log_callback != nullptr) {
    settings.log_sink = [context, callback = given.log_callback](tuned_log_level level, const std::string& message) {
      callback(context.get(), level, message.c_str());
    };
  }
  if (given.interrupted != nullptr) {
    settings.interrupted = [context, callback = given.interrupted] { return callback(context.get()) != 0; };
  }
}

}  // namespace

int resolve_threads(std::int64_t given) {
  if (given < 0) fail(ErrorCode::invalid_argument, "the setting threads is {}, but must be above 0", given);
  if (const std::string_view own = trim(variable("TUNED_THREADS")); given == 0 && !own.empty()) {
    given = leading_number(own).value_or(0);
    if (given <= 0 || own.find_first_not_of("0123456789") != std::string_view::npos) {
      fail(ErrorCode::invalid_argument, "TUNED_THREADS is '{}'; it takes a whole number above 0", own);
    }
  }
  // OpenMP takes a list, whose first number is for the outermost loop. Any fault in it is OpenMP's to report.
  if (given == 0) given = leading_number(trim(variable("OMP_NUM_THREADS"))).value_or(0);
  const int cores = available_cores();
  return given > 0 && given < cores ? static_cast<int>(given) : cores;
}

Settings resolve_settings(const tuned_settings& given) {
  Settings settings;
  resolve_callbacks(given, settings);  // first, so that their context is released whatever fails
  resolve_database(given.database, settings);
  settings.shipped = resolve_shipped(given);
  settings.mode = resolve_mode(given.mode, !settings.shipped.empty());
  settings.variant = trim(given.variant != nullptr ? given.variant : variable("TUNED_VARIANT"));
  if (given.workspace_limit_bytes != nullptr) {
    constexpr std::size_t kMost = std::numeric_limits<std::int64_t>::max();
    settings.workspace_limit_bytes = static_cast<std::int64_t>(std::min(*given.workspace_limit_bytes, kMost));
  }
  settings.check = resolve_switch("check", given.check, "TUNED_CHECK");
  settings.log =
      settings.log_sink ? given_switch("log", given.log).value_or(true) : resolve_switch("log", given.log, "TUNED_LOG");
  settings.stored_cubins = given_switch("stored_cubins", given.stored_cubins).value_or(true);
  if (const auto folder = variable("TUNED_LOCK_DIR"); !folder.empty())
    settings.lock_folder = anchored(with_home_folder(std::string(folder)));
  settings.threads = resolve_threads(given.threads);
  settings.device = resolve_device(given.device);
  return settings;
}

}  // namespace tuned::internal
