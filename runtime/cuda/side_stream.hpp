#pragma once

#include <memory>

#include "cuda/gpu.hpp"

namespace tuned::internal::cuda {

/// A side stream with a non-blocking stream of its own, timed by events.
std::unique_ptr<SideStream> make_side_stream(Gpu& gpu);

}  // namespace tuned::internal::cuda
