// What the operating system and the processor say about this machine.
#pragma once

#include <string_view>

#include "core/device_info.hpp"

namespace tuned::internal::cpu {

/// DeviceInfo::architecture of an x86-64 processor with AVX2 and FMA.
inline constexpr std::string_view kAvx2 = "avx2";

DeviceInfo describe_host();

/// What can be touched without swapping or passing the limit of a container. Allocations succeed well beyond it.
int64_t available_memory_bytes();

}  // namespace tuned::internal::cpu
