// Some kernels are written for a tall A and a narrow B. They solve a wide problem as its transpose.
#pragma once

#include "core/strategy.hpp"

namespace tuned::internal::matmul {

/// The "transpose" axis.
Axis transpose_axis();

/// A strategy for problems of either shape, made of one that suits m >= n. If that has the axis, its config says
/// whether a wide problem is transposed.
class TransposingStrategy final : public Strategy {
 public:
  explicit TransposingStrategy(const Strategy& inner) : inner_(&inner) {}

  [[nodiscard]] std::string_view name() const override { return inner_->name(); }
  [[nodiscard]] int revision() const override { return inner_->revision(); }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return inner_->axes(); }
  [[nodiscard]] Refusal declines(const Problem& problem, const DeviceInfo& device) const override;
  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const override;
  [[nodiscard]] double estimate_us(const Problem& problem, const DeviceInfo& device,
                                   const Config& config) const override;
  [[nodiscard]] std::optional<Demand> demand(const Problem& problem, const DeviceInfo& device,
                                             const Config& config) const override;
  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo& device, const Config& config,
                                         int64_t workspace_limit_bytes) const override;

 private:
  const Strategy* inner_;
};

}  // namespace tuned::internal::matmul
