#pragma once

#include <span>
#include <string_view>

namespace tuned::kernels {

/// One .cuh file, named by its path within this folder. Both views end in a null character.
struct Template {
  std::string_view name;
  std::string_view text;
};

/// Every .cuh file of this folder, as it was when the library was built.
std::span<const Template> templates();

}  // namespace tuned::kernels
