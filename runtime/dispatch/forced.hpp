#pragma once

#include <optional>
#include <span>
#include <string_view>

#include "dispatch/proposals.hpp"

namespace tuned::internal {

/// The variant that a runtime's setting forces; nothing if it is none of this operation's. It may be another's, whose
/// strategy has the same name and other axes.
std::optional<Variant> parse_variant_setting(const Operation& operation, std::string_view text);

/// Throws invalid_argument unless the setting is empty, or names a variant of one of these operations.
void check_variant_setting(std::span<const Operation* const> operations, std::string_view text);

/// What matches a pattern, which may be partial: the measured by time, and then the others by estimate.
Proposals forced_variants(const Variant& pattern, const std::optional<Stored>& stored, const Problem& problem,
                          const DeviceInfo& device, std::string_view forced_by);

/// Throws unsupported with the strategy's reason, for a pattern of which nothing accepts the problem.
[[noreturn]] void fail_for_refusal(const Variant& pattern, const Problem& problem, const DeviceInfo& device);

}  // namespace tuned::internal
