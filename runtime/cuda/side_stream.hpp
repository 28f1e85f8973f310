#pragma once

#include <memory>

#include "cuda/gpu.hpp"

namespace tuned::internal::cuda {

/// An errand with a non-blocking stream of its own, timed by events.
std::unique_ptr<Errand> make_errand(Gpu& gpu);

}  // namespace tuned::internal::cuda
