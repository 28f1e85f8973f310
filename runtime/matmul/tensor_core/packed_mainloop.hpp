// The mainloops over two packed operands: with wgmma, and with mma.sync.
#pragma once

#include <memory>

#include "matmul/tensor_core/mainloop.hpp"

namespace tuned::internal::matmul {

/// Their own axes, where tile_k is in bytes, and then those of the strategy.
std::vector<Axis> packed_mainloop_axes(int narrowest_tile, const std::vector<Axis>& more);

std::unique_ptr<Mainloop> make_packed_mainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device,
                                               const Config& config);

}  // namespace tuned::internal::matmul
