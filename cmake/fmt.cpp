// The one translation unit that instantiates {fmt}, which takes seconds. The others include <fmt/core.h> as if the
// library were linked, and call fmt::format, which is all that this file provides. So no libfmt is needed at run time.
#define FMT_HEADER_ONLY
#include <fmt/format.h>

#include <string>

namespace {

using namespace fmt;  // assert_fail is in one of these two, by version
using namespace fmt::detail;

[[gnu::used]] std::string (*const kFormat)(fmt::string_view, fmt::format_args) = &fmt::vformat;
[[gnu::used]] void (*const kAssertFail)(const char*, int, const char*) = &assert_fail;

}  // namespace
