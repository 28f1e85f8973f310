#pragma once

#include "matmul/cpu/micro_kernels.hpp"

namespace tuned::internal::matmul::host {

/// The tiles of Form::wrap64, from multiplies of 32 bits. It exists on x86-64 alone.
MicroKernel wide_tiles_for_avx2();

}  // namespace tuned::internal::matmul::host
