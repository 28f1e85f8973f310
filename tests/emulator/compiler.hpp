#pragma once

#include <string>

#include "core/kernel_source.hpp"
#include "emulator/machine.hpp"

namespace tuned::emulator {

struct Kernel {
  std::string name;
  Entry entry = nullptr;
  int most_threads = 0;
};

/// Compiles a kernel for the host, with the sanitizers, and returns the path of the shared object. These are kept in
/// the build folder, named by all that went into them. Throws compile_error.
std::string compile_for_host(const internal::KernelSource& source);

/// Throws compile_error.
Kernel load_kernel(const std::string& name, const std::string& path);

}  // namespace tuned::emulator
