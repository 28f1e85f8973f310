// The tiled kernel on the hardware's own multiply.
#pragma once

#include "own_product.cuh"
#include "tiled.cuh"

namespace tuned::kernels {

template <class Config>
using Native = Tiled<Config, OwnProduct<Config>>;

}  // namespace tuned::kernels
