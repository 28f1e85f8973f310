#pragma once

#include "core/strategy.hpp"
#include "kernel_templates/matmul/tensor_core/arguments.cuh"
#include "matmul/shared/split_k.hpp"
#include "matmul/tensor_core/scheme.hpp"

namespace tuned::internal::matmul {

/// The mainloop in one of its forms, with all that follows from a config.
class Mainloop {
 public:
  /// Its own axes, where tile_k is in bytes, and then those of the strategy.
  static std::vector<Axis> axes(int narrowest_tile, const std::vector<Axis>& more);

  Mainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device, const Config& config);

  [[nodiscard]] Refusal rejects(const Shape& shape) const;
  [[nodiscard]] double estimate_us(const Shape& shape) const;

  /// The k up to which the sums of every split are exact.
  [[nodiscard]] int64_t most_k() const;
  [[nodiscard]] int64_t tiles_n(const Shape& shape) const { return ceil_div(shape.n, tile_n_); }
  [[nodiscard]] int most_splits() const { return split_; }
  [[nodiscard]] Splits splits(const Shape& shape) const { return cut_k(shape.k, step(), split_); }
  [[nodiscard]] KernelSource kernel(bool partial, bool strassen) const;

  /// A launch for one panel, but for its pointers.
  struct Geometry {
    kernels::MainloopArguments arguments;
    int64_t blocks;
    int threads;
    int shared_bytes;
    int cluster;
  };
  [[nodiscard]] Geometry geometry(const Shape& shape) const;

 private:
  [[nodiscard]] int64_t step() const { return slabs_ * kernels::kSlabDepth / scheme_.packed_bytes(); }
  [[nodiscard]] bool has_doubles() const { return scheme_.floats == DType::float64; }
  [[nodiscard]] int cluster() const { return cluster_m_ * cluster_n_; }
  [[nodiscard]] int blocks_per_processor() const;
  [[nodiscard]] int turning_warps() const;
  [[nodiscard]] int turning_bytes() const { return turning_warps() * kernels::turn_bytes(size_bytes(sum_type(kind_))); }
  [[nodiscard]] int stage_bytes() const;
  [[nodiscard]] int stages() const;
  [[nodiscard]] int registers() const;
  [[nodiscard]] int64_t layers(const Shape& shape) const;
  [[nodiscard]] double tiles_per_layer(const Shape& shape) const;
  [[nodiscard]] double step_cycles(double tiles) const;
  [[nodiscard]] double streaming_step_cycles(double tiles) const;

  MatmulKind kind_;
  Scheme scheme_;
  const DeviceInfo* device_;
  bool wgmma_;
  int tile_m_;
  int tile_n_;
  int slabs_;
  int cluster_m_;
  int cluster_n_;
  int split_;
};

}  // namespace tuned::internal::matmul
