// The mainloop that reads A where it lies, and B too unless that is packed.
#pragma once

#include <memory>

#include "matmul/tensor_core/mainloop.hpp"

namespace tuned::internal::matmul {

/// Into how many teams of warps a tile's columns are shared out.
int one_pass_teams(const Scheme& scheme, const Config& config);

std::unique_ptr<Mainloop> make_one_pass_mainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device,
                                                 const Config& config);

}  // namespace tuned::internal::matmul
