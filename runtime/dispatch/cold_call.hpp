#pragma once

#include <memory>

#include "dispatch/plan_table.hpp"
#include "dispatch/shortlists.hpp"
#include "store/kernel_linker.hpp"
#include "store/miss_writer.hpp"
#include "store/store.hpp"

namespace tuned::internal {

/// What a dispatcher keeps between calls. Each part is constant or thread-safe.
struct Knowledge {
  Knowledge(Settings given, Clock given_clock)
      : settings(std::move(given)), clock(std::move(given_clock)), store(settings, clock) {}

  Settings settings;
  Clock clock;
  Store store;
  PlanTable table;
  Shortlists shortlists;
  Misses misses{2 * PlanTable::kCapacity};
  MissWriter miss_writer{misses, store, settings};
};

/// The slow work of one call, on its thread. All of it happens inside a side stream.
struct ColdCall {
  static constexpr int64_t kDefaultWorkspaceBytes = int64_t{4} << 30;

  ColdCall(Knowledge& known, Device& target)
      : knowledge(known), device(target), side_stream(target.open_side_stream()), kernels(target, known.store) {}

  /// The runtime's own limit, as of now.
  [[nodiscard]] int64_t workspace_limit_bytes() const {
    if (knowledge.settings.workspace_limit_bytes) return *knowledge.settings.workspace_limit_bytes;
    const int64_t half_free_bytes = device.free_bytes() / 2;
    return half_free_bytes < kDefaultWorkspaceBytes ? half_free_bytes : kDefaultWorkspaceBytes;
  }

  Knowledge& knowledge;
  Device& device;
  std::unique_ptr<SideStream> side_stream;
  KernelLinker kernels;
  const void* arguments = nullptr;  ///< the caller's, for an operation that tunes on copies of them
};

}  // namespace tuned::internal
