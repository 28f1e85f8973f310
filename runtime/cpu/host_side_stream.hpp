#pragma once

#include <chrono>

#include "core/device.hpp"

namespace tuned::internal::cpu {

/// For work that is done by the time it is queued.
class HostSideStream final : public SideStream {
 public:
  [[nodiscard]] Stream stream() const override { return nullptr; }

  double time_us(int64_t /*launches*/, const std::function<void()>& enqueue) override {
    const auto start = std::chrono::steady_clock::now();
    enqueue();
    return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count();
  }
};

}  // namespace tuned::internal::cpu
