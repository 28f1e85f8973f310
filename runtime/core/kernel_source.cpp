#include "core/kernel_source.hpp"

#include <fmt/core.h>

#include <algorithm>

#include "base/text.hpp"
#include "kernel_templates/embedded.hpp"

namespace tuned::internal {
namespace {

std::string pascal_case(std::string_view stem) {
  std::string name;
  for (const std::string_view word : split(stem, '_')) {
    name += static_cast<char>(word.front() - 'a' + 'A');
    name += word.substr(1);
  }
  return name;
}

void collect_includes(std::string_view text, std::vector<std::string_view>& found) {
  constexpr std::string_view kDirective = "#include \"";
  for (std::size_t at = text.find(kDirective); at != std::string_view::npos; at = text.find(kDirective, at)) {
    at += kDirective.size();
    const auto all = kernels::templates();
    const auto file = std::ranges::find(all, text.substr(at, text.find('"', at) - at), &kernels::Template::name);
    if (file == all.end() || std::ranges::find(found, file->text) != found.end()) continue;
    found.push_back(file->text);
    collect_includes(file->text, found);
  }
}

}  // namespace

KernelConfig& KernelConfig::number(std::string_view name, int64_t value) {
  fields_ += fmt::format("  static constexpr int {} = {};\n", name, value);
  return *this;
}

KernelConfig& KernelConfig::flag(std::string_view name, bool value) {
  fields_ += fmt::format("  static constexpr bool {} = {};\n", name, value);
  return *this;
}

KernelConfig& KernelConfig::type(std::string_view name, DType value) {
  fields_ += fmt::format("  using {} = {};\n", name, short_name_of(value));
  return *this;
}

KernelConfig& KernelConfig::group(std::string_view name, const KernelConfig& fields) {
  fields_ += fmt::format("  struct {} {{\n{}  }};\n", name, fields.fields_);
  return *this;
}

KernelSource KernelConfig::instantiate(std::string_view path) const {
  constexpr std::string_view kUnit = R"(#include "{3}.cuh"
namespace tuned::kernels {{
struct Config {{
{2}}};
}}
using Kernel = tuned::kernels::{1}<tuned::kernels::Config>;
extern "C" __global__ void __launch_bounds__(Kernel::kThreads, Kernel::kBlocksPerProcessor)
tuned_{0}(const __grid_constant__ Kernel::Arguments arguments) {{ Kernel::run(arguments); }}
)";
  const std::string_view stem = path.substr(path.rfind('/') + 1);
  return {fmt::format("tuned_{}", stem), fmt::format(kUnit, stem, pascal_case(stem), fields_, path)};
}

std::string without_layout(std::string_view text) {
  std::string code;
  for (const std::string_view line : split(text, '\n')) {
    for (const std::string_view word : split(line.substr(0, line.find("//")), ' ')) {
      if (!word.empty()) append_item(code, word, " ");
    }
  }
  return code;
}

std::vector<std::string_view> included_templates(const KernelSource& source) {
  std::vector<std::string_view> found;
  collect_includes(source.text, found);
  return found;
}

}  // namespace tuned::internal
