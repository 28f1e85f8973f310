#pragma once

#include <functional>
#include <memory>

#include "core/operation.hpp"
#include "custom/declaration.hpp"

namespace tuned::internal::custom {

/// Copies of a call's buffers, aligned and overlapping as those are, between guard bytes. Every run, checked or timed,
/// finds in them what the caller's hold, which are only read, and must outlive the result.
///
/// What is right is found by the declaration's reference, or else by `run_default`, which gets Bindings::arguments.
/// Throws out_of_memory, and invalid_argument if either writes outside a buffer.
std::unique_ptr<Fixture> make_copies(const Declaration& declaration, const Arguments& given, Device& device,
                                     Stream stream, const std::function<void(const void*)>& run_default);

}  // namespace tuned::internal::custom
