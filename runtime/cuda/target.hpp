// What machine code is made for. It needs no toolkit, so that any build can audit a database.
#pragma once

#include <array>
#include <string>

#include "base/text.hpp"

namespace tuned::internal::cuda {

/// The compiler's options that shape the code.
inline constexpr std::array kCodeOptions{"-std=c++17", "--device-int128", "--device-as-default-execution-space"};

/// "sm_80" for 80. Hopper's own instructions need "sm_90a".
inline std::string architecture_of(int capability) {
  return "sm_" + std::to_string(capability) + (capability == 90 ? "a" : "");
}

/// The architecture with the options that shape the code: KernelLoader::target().
inline std::string compiler_target(const std::string& architecture) {
  std::string target = architecture;
  for (const char* option : kCodeOptions) append_item(target, option, " ");
  return target;
}

}  // namespace tuned::internal::cuda
