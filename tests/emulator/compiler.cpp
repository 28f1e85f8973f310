#include "emulator/compiler.hpp"

#include <dlfcn.h>
#include <unistd.h>

#include <filesystem>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cache/digest.hpp"
#include "kernel_templates/embedded.hpp"
#include "support/process.hpp"

namespace tuned::emulator {
namespace {

namespace fs = std::filesystem;
using internal::fail;
using testing::read_file;
using testing::write_file;

constexpr std::string_view kOptions =
    "-std=c++20 -O0 -g1 -w -pipe -shared -fPIC -nostdlib -fvisibility=hidden -fno-exceptions -fno-rtti "
    "-fno-strict-aliasing -fsanitize=address,undefined -fno-sanitize-address-use-after-scope";
constexpr std::array<std::string_view, 2> kShimFiles{"instructions.cuh", "machine_calls.hpp"};

constexpr std::string_view kUnit = R"unit(#include "instructions.cuh"
{}
#pragma GCC visibility push(default)
extern "C" void emulated_entry(const void* arguments) {{ {}(*static_cast<const Kernel::Arguments*>(arguments)); }}
extern "C" const int emulated_threads = Kernel::kThreads;
)unit";

/// The build puts the shim there.
fs::path home() { return fs::read_symlink("/proc/self/exe").parent_path().parent_path() / "emulator"; }

/// The object appears at once or not at all, since another process may want it too.
void build(const std::string& unit, const fs::path& object) {
  const testing::TemporaryFolder folder;
  for (const auto& [name, text] : kernels::templates()) {
    fs::create_directories(fs::path(folder / name).parent_path());
    write_file(folder / name, name.starts_with("ptx/") ? "" : text);
  }
  for (const std::string_view name : kShimFiles) write_file(folder / name, read_file(home() / name));
  write_file(folder / "kernel.cpp", unit);

  fs::create_directories(object.parent_path());
  const std::string draft = fmt::format("{}.{}", object.string(), gettid());
  std::vector<std::string> words{TUNED_HOST_COMPILER, folder / "kernel.cpp", "-I", folder / "", "-o", draft};
  for (const std::string_view option : internal::split(kOptions, ' ')) words.emplace_back(option);
  if (const auto log = testing::Process(std::move(words), folder / "log").failure()) {
    fail(ErrorCode::compile_error, "{}", *log);
  }
  fs::rename(draft, object);
}

}  // namespace

std::string compile_for_host(const internal::KernelSource& source) {
  const std::string unit = fmt::format(kUnit, source.text, source.entry);
  cache::Digest inputs;
  inputs.add(TUNED_HOST_COMPILER).add(__VERSION__).add(kOptions).add(unit);
  for (const std::string_view name : kShimFiles) inputs.add(read_file(home() / name));
  for (const std::string_view text : included_templates(source)) inputs.add(text);

  const fs::path object = home() / "kernels" / fmt::format("{}-{}.so", source.entry, inputs.hex());
  if (!fs::exists(object)) build(unit, object);
  return object;
}

Kernel load_kernel(const std::string& name, const std::string& path) {
  void* library = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) fail(ErrorCode::compile_error, "{}", dlerror());
  return {name, reinterpret_cast<Entry>(dlsym(library, "emulated_entry")),
          *static_cast<const int*>(dlsym(library, "emulated_threads"))};
}

}  // namespace tuned::emulator
