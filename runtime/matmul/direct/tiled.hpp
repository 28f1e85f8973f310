#pragma once

#include "matmul/direct/direct.hpp"

namespace tuned::internal::matmul {

/// A strategy on the kernel of tiled.cuh. Its name is the stem of its template.
class TiledStrategy : public Strategy {
 public:
  [[nodiscard]] const std::vector<Axis>& axes() const final;
  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const final;
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo& device, const Config& config) const final;
  [[nodiscard]] std::optional<Demand> demand(const Problem& problem, const DeviceInfo& device,
                                             const Config& config) const final;
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                         int64_t workspace_limit_bytes) const final;
  /// The same on a grid of any size.
  [[nodiscard]] std::optional<Plan> plan_in_blocks(const Problem& problem, const DeviceInfo& device,
                                                   const Config& config, double blocks,
                                                   int64_t workspace_limit_bytes) const;

 private:
  [[nodiscard]] virtual Product product(const MatmulKind& kind, const DeviceInfo& device) const = 0;
  [[nodiscard]] virtual KernelConfig product_config(const MatmulKind& kind) const = 0;
};

}  // namespace tuned::internal::matmul
