#pragma once

#include <algorithm>
#include <array>

#include "core/device_info.hpp"

namespace tuned::internal {

/// The dense multiply-adds of one multiprocessor's tensor cores in one cycle.
struct TensorRates {
  int capability;   ///< the first that the row is for
  double int8;      ///< at best, as the vendor's library gets them
  double half;      ///< likewise
  double mma_int8;  ///< by mma.sync
  double mma_half;
};

/// The best rates are a card's published ones over its multiprocessors and boost clock. Only Hopper's are measured, by
/// `tuner probe`; data-centre Blackwell is taken to run mma.sync as Ampere does.
inline constexpr std::array<TensorRates, 7> kTensorRates{{
    {0, 1024, 512, 1024, 512},      // T4
    {80, 2048, 1024, 2048, 1024},   // A100
    {86, 1024, 512, 1024, 512},     // RTX 3090 and 4090
    {90, 4096, 2048, 2400, 1200},   // H100
    {100, 8192, 4096, 2048, 1024},  // B200
    {103, 256, 4096, 256, 1024},    // B300, which has a thirtieth of the B200's int8
    {110, 1024, 512, 1024, 512},    // RTX 5090
}};

inline const TensorRates& tensor_rates(const DeviceInfo& device) {
  return *std::prev(std::ranges::upper_bound(kTensorRates, device.capability, {}, &TensorRates::capability));
}

}  // namespace tuned::internal
