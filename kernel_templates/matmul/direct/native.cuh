// The tiled kernel on the hardware's own multiply.
#pragma once

#include "matmul/direct/own_product.cuh"
#include "matmul/direct/tiled.cuh"

namespace tuned::kernels {

template <class Config>
using Native = Tiled<Config, OwnProduct<Config>>;

}  // namespace tuned::kernels
