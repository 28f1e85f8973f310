#include "matmul/tensor_core/vendor_mainloop.hpp"

#include <algorithm>
#include <array>
#include <cmath>

#include "core/tensor_rates.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::Residues;

static_assert(Residues::kRows % Gemm::kInt8Multiple == 0 && kernels::kDepthMultiple % Gemm::kInt8Multiple == 0);

/// One call of the library: planes of A and B from these on, into a layer of sums.
struct PlaneProduct {
  int a_plane = 0;
  int b_plane = 0;
  int layer = 0;
  int planes = 1;  ///< that lie one after the other along k
  int layers = 1;  ///< that it takes as its batch, in place of the problem's
  bool adds = false;
};

/// The library is column-major, so it computes the transpose of the sums.
Gemm gemm_for(const PlaneProduct& product, const Shape& pass, const MainloopOperands& operands) {
  constexpr int kAlignmentBytes = 16;
  const bool over_layers = product.layers > 1;
  const auto layout = [&](const kernels::Planes& planes, bool transposed) {
    return Gemm::Layout{transposed, planes.row_stride, over_layers ? planes.plane_stride : planes.batch_stride,
                        kAlignmentBytes};
  };
  const Residues& sums = operands.residues;
  const int64_t rows = int64_t{sums.blocks_m} * Residues::kRows;
  const int64_t cols = int64_t{sums.blocks_n} * Residues::kCols;
  const Gemm::Layout dense{false, cols, rows * cols, kAlignmentBytes};
  kernels::u8* const layer = sums.data + product.layer * sums.plane_stride;
  return {.form = {.input = DType::int8,
                   .output = DType::int32,
                   .m = cols,
                   .n = rows,
                   .k = product.planes * round_up(pass.k, kernels::kDepthMultiple),
                   .batch = over_layers ? product.layers : pass.batch,
                   .a = layout(operands.b_planes, true),
                   .b = layout(operands.a_planes, false),
                   .c = dense,
                   .d = dense},
          .beta = product.adds ? 1.0 : 0.0,
          .a = operands.b_planes.at(0, product.b_plane, 0, 0),
          .b = operands.a_planes.at(0, product.a_plane, 0, 0),
          .c = layer,
          .d = layer,
          .workspace = operands.scratch};
}

class VendorMainloop final : public Mainloop {
 public:
  VendorMainloop(const Scheme& scheme, const DeviceInfo& device, const Config& config)
      : scheme_(scheme),
        device_(&device),
        algorithm_(config["algorithm"]),
        together_(config.value_or("together", 0) != 0) {}

  [[nodiscard]] Refusal rejects(const Shape& shape) const override {
    if (together_ && shape.batch > 1) return "the problem has a batch of its own";
    return {};
  }

  /// A grid has under 2^16 blocks along two of its axes, and so the library is spared what might not fit one.
  [[nodiscard]] int64_t most_extent() const override { return (1 << 16) - 256; }
  [[nodiscard]] int64_t scratch_bytes() const override { return kScratchBytes; }

  [[nodiscard]] double estimate_us(const Shape& shape) const override {
    constexpr int kTile = 128;
    constexpr double kTileEndsCycles = 1000;
    // By algorithm, as measured on Hopper with CUDA 13, where the library's first choice is not its best.
    constexpr std::array kSharesAlone{0.95, 0.94, 0.99, 0.92};
    constexpr std::array kSharesInABatch{0.8, 0.94, 1.01, 0.92};
    const double share_of_peak = (together_ ? kSharesInABatch : kSharesAlone).at(algorithm_);
    const double cycles_per_k = kTile * kTile / (share_of_peak * tensor_rates(*device_).int8);
    double time_us = 0;
    for (const PlaneProduct& product : products(true)) {
      const double tiles = product_of(ceil_div(shape.m, kTile), ceil_div(shape.n, kTile), shape.batch, product.layers);
      const double k = product_of(product.planes, round_up(shape.k, kernels::kDepthMultiple));
      time_us += 2 * kKernelUs +
                 cycles_us(*device_, std::ceil(tiles / device_->processors) * (k * cycles_per_k + kTileEndsCycles));
    }
    return time_us;
  }

  void add_steps(Plan& plan, const MainloopPass& pass, const OperandsOf& operands_of) const override {
    for (const PlaneProduct& product : products(pass.fills_rows)) {
      plan.steps.emplace_back([=, algorithm = algorithm_](const Bindings& bindings, Gemm& gemm) {
        gemm = gemm_for(product, pass.shape, operands_of(bindings));
        gemm.algorithm = algorithm;
        gemm.form.workspace_bytes = kScratchBytes;
        return true;
      });
    }
  }

 private:
  static constexpr int64_t kScratchBytes = 1 << 20;

  [[nodiscard]] std::vector<PlaneProduct> products(bool fills_rows) const {
    if (together_) return {{.layers = scheme_.moduli}};
    std::vector<PlaneProduct> all;
    for (int layer = 0; layer < scheme_.layers(); ++layer) {
      if (scheme_.has_residues()) {
        all.push_back({layer, layer, layer});
        continue;
      }
      const int first = std::max(layer - scheme_.b.planes + 1, 0);
      const int end = std::min(layer + 1, scheme_.a.planes);
      const int joined = fills_rows ? end - first : 1;
      for (int plane = first; plane < end; plane += joined) {
        all.push_back(
            {.a_plane = plane, .b_plane = layer - plane, .layer = layer, .planes = joined, .adds = plane > first});
      }
    }
    return all;
  }

  Scheme scheme_;
  const DeviceInfo* device_;
  int algorithm_;
  bool together_;
};

}  // namespace

std::unique_ptr<Mainloop> make_vendor_mainloop(const Scheme& scheme, const DeviceInfo& device, const Config& config) {
  return std::make_unique<VendorMainloop>(scheme, device, config);
}

}  // namespace tuned::internal::matmul
