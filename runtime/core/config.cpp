#include "core/config.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tuned::internal {

int Config::operator[](std::string_view name) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  if (found == settings_.end()) fail(ErrorCode::internal_error, "the config has no axis '{}'", name);
  return found->value;
}

int Config::value_or(std::string_view name, int otherwise) const {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  return found == settings_.end() ? otherwise : found->value;
}

void Config::set(std::string_view name, int value) {
  const auto found = std::ranges::find(settings_, name, &Setting::name);
  if (found == settings_.end()) {
    settings_.push_back({name, value});
  } else {
    found->value = value;
  }
}

}  // namespace tuned::internal
