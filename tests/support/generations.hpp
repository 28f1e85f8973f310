#pragma once

#include <vector>

#include "core/device_info.hpp"

namespace tuned::testing {

/// A typical GPU of each generation that the library treats differently, for planning without one.
inline const std::vector<internal::DeviceInfo>& gpu_generations() {
  static const std::vector<internal::DeviceInfo> kDevices{
      {"Turing", "sm_75", 40, 64 << 10, 75, 4 << 20, 1.6, 320, 32},
      {"Ampere", "sm_80", 108, 163 << 10, 80, 40 << 20, 1.4, 1555, 2},
      {"Hopper", "sm_90a", 132, 227 << 10, 90, 50 << 20, 1.75, 3350, 2},
      {"Blackwell for data centres", "sm_100", 148, 227 << 10, 100, 126 << 20, 1.9, 7700, 2},
      {"Blackwell", "sm_120", 170, 99 << 10, 120, 96 << 20, 2.4, 1790, 64},
  };
  return kDevices;
}

}  // namespace tuned::testing
