#include "matmul/tensor_core/packed_mainloop.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "matmul/shared/cost.hpp"
#include "matmul/tensor_core/tiled_mainloop.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::u32;

/// What the L2 cache gives each processor when all of them ask.
constexpr double kLoadedBytesPerCycle = 47;

class PackedMainloop final : public TiledMainloop {
 public:
  PackedMainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device, const Config& config)
      : TiledMainloop(kind, scheme, device, config),
        planes_a_(scheme.tile_planes(scheme.a)),
        planes_b_(scheme.tile_planes(scheme.b)),
        slabs_(config["tile_k"] / kernels::kSlabDepth),
        cluster_m_(config["cluster_m"]),
        cluster_n_(config["cluster_n"]) {}

  [[nodiscard]] Refusal rejects(const Shape& shape) const override {
    if (const Refusal reason = rejects_split(split_, shape.k, step_, tiles_per_layer(shape), *device_)) return reason;
    if (wgmma_ && has_doubles()) return "wgmma has no float64";
    if (cluster() > (wgmma_ ? 2 : 1)) return "a cluster is at most two blocks, and needs wgmma";
    if (cluster() > device_->processors) return "the GPU is smaller than the cluster";
    if (!wgmma_ && !std::has_single_bit(static_cast<unsigned>(tile_n_))) {
      return "mma.sync needs a tile_n that is a power of two";
    }
    if (tile_n_ % (4 * scheme_.run_width) != 0) return "the tile is narrower than a group of columns";
    // A block starts with 128 registers a thread if it shares its processor, and one instruction must fit those.
    if (blocks_per_processor() == 1 ? registers() > 200 : registers() > 184 || tile_n_ > 192) {
      return "the tile needs too many registers";
    }
    if (stages() < 2) return "two stages need too much shared memory";
    return {};
  }

  [[nodiscard]] double estimate_us(const Shape& shape) const override {
    const double tiles = tiles_per_layer(shape) * static_cast<double>(layers(shape));
    const double steps = product_of(splits(shape).k_each / step_);
    const double stores_per_cycle = kind_.access == Access::aligned || scheme_.has_residues() ? 19.0 : 3.7;
    const double joining = scheme_.has_residues()
                               ? 0
                               : 0.0035 * scheme_.diagonals * (kind_.is_modular() ? 1 + 0.87 * division_steps() : 1);
    const double ends =
        (630.0 + tile_m_ * tile_n_ * (1 / stores_per_cycle + joining)) / (blocks_per_processor() > 1 ? 1.5 : 1);
    const double waves = std::ceil(tiles / device_->processors) - (halved_units(shape) > 0 ? 0.55 : 0);
    constexpr double kClusterUs = 3;  // to start both blocks, and end them, together
    return kKernelUs + (cluster() > 1 ? kClusterUs : 0) +
           cycles_us(*device_, waves * (steps * step_cycles(tiles) + ends));
  }

  [[nodiscard]] double load_share() const override {
    return std::min(loaded_bytes() / kLoadedBytesPerCycle / (instructions() * tensor_cycles()), 1.0);
  }

  [[nodiscard]] KernelSource kernel(bool partial, bool strassen) const override {
    return diagonals_config(partial, strassen, turns_bytes(), stages() * stage_bytes())
        .number("kTileM", tile_m_)
        .number("kTileN", tile_n_)
        .number("kSlabs", slabs_)
        .number("kStages", stages())
        .number("kClusterM", cluster_m_)
        .number("kClusterN", cluster_n_)
        .flag("kResidues", scheme_.has_residues())
        .flag("kPairsRows", false)
        .instantiate(wgmma_ ? "matmul/tensor_core/mainloop_wgmma" : "matmul/tensor_core/mainloop_mma");
  }

  [[nodiscard]] Bind launcher(const Shape& pass) const override {
    const int64_t tiles = (units(pass) + halved_units(pass)) * cluster();
    return [order = tile_order(pass), blocks = wgmma_ ? std::min(tiles, resident() / cluster() * cluster()) : tiles,
            threads = threads(), shared_bytes = stages() * stage_bytes() + turns_bytes(),
            cluster = cluster()](const MainloopOperands& operands, Launch& launch) {
      kernels::MainloopArguments arguments = order;
      arguments.a = operands.a_planes;
      arguments.b = operands.b_planes;
      arguments.targets = operands.targets;
      arguments.residues = operands.residues;
      launch.blocks = blocks;
      launch.threads = threads;
      launch.shared_bytes = shared_bytes;
      launch.cluster = cluster;
      launch.pass(arguments);
    };
  }

 private:
  [[nodiscard]] bool has_doubles() const { return scheme_.floats == DType::float64; }
  [[nodiscard]] int cluster() const { return cluster_m_ * cluster_n_; }
  [[nodiscard]] int blocks_per_processor() const { return wgmma_ ? kernels::wgmma_blocks_per_processor(tile_m_) : 1; }
  [[nodiscard]] int64_t resident() const { return int64_t{device_->processors} * blocks_per_processor(); }
  [[nodiscard]] int threads() const {
    return wgmma_ ? kernels::wgmma_threads(tile_m_) : kernels::mma_threads(tile_m_, tile_n_);
  }
  [[nodiscard]] int turns_bytes() const { return turning_bytes(wgmma_ ? tile_m_ / 16 : threads() / 32, tile_n_); }

  [[nodiscard]] int stage_bytes() const {
    const int barriers = wgmma_ ? kernels::kStageBarrierBytes : 0;
    return barriers + kernels::mainloop_stage_bytes(tile_m_, tile_n_, planes_a_, planes_b_, slabs_);
  }

  [[nodiscard]] int stages() const {
    const int64_t room = shared_bytes_for(blocks_per_processor()) - turns_bytes();
    return static_cast<int>(std::min<int64_t>(room / stage_bytes(), wgmma_ ? 12 : 4));
  }

  /// Those of a thread's sums and fragments.
  [[nodiscard]] int registers() const {
    if (wgmma_) return scheme_.diagonals * tile_n_ / 2 + (planes_b_ > 1 ? 8 * planes_a_ : 0);
    const int cols = tile_n_ / kernels::mma_warps_n(tile_n_);
    const int sums = tile_m_ * tile_n_ / threads();
    return scheme_.diagonals * sums * (has_doubles() ? 2 : 1) + (planes_a_ * (32 * sums / cols) + planes_b_ * cols) / 4;
  }

  [[nodiscard]] int64_t layers(const Shape& shape) const {
    return scheme_.has_residues() ? scheme_.moduli : splits(shape).count;
  }
  [[nodiscard]] int64_t units_m(const Shape& shape) const { return ceil_div(shape.m, int64_t{tile_m_} * cluster_m_); }
  [[nodiscard]] int64_t units_n(const Shape& shape) const { return ceil_div(shape.n, int64_t{tile_n_} * cluster_n_); }
  [[nodiscard]] double tiles_per_layer(const Shape& shape) const {
    return product_of(units_m(shape), units_n(shape), cluster(), shape.batch);
  }

  [[nodiscard]] int64_t units(const Shape& shape) const {
    return units_m(shape) * units_n(shape) * shape.batch * layers(shape);
  }
  /// Those of the last wave, if it would leave half of the GPU idle.
  [[nodiscard]] int64_t halved_units(const Shape& shape) const {
    const int64_t at_once = resident() / cluster();
    const int64_t last = units(shape) % at_once;
    return wgmma_ && tile_m_ == 128 && 2 * last <= at_once ? last : 0;
  }

  /// Of one block in one step: its instructions of 64 rows, and its part of what its cluster loads.
  [[nodiscard]] double instructions() const { return product_of(scheme_.tile_products(), tile_m_ / 64, 2 * slabs_); }
  [[nodiscard]] double loaded_bytes() const {
    return product_of(tile_m_ * planes_a_ / cluster_n_ + tile_n_ * planes_b_ / cluster_m_, slabs_, kernels::kSlabDepth);
  }

  /// What the tensor cores take for one such instruction.
  [[nodiscard]] double tensor_cycles() const {
    return wgmma_ ? wgmma_slowness() * tile_n_ / 2 : 64.0 * 32 * (tile_n_ + 16) / mma_rate();
  }

  /// The tensor cores, or shared memory where it cannot feed them, beside the loads from the L2 cache.
  [[nodiscard]] double step_cycles(double tiles) const {
    const double busy_processors = std::min<double>(tiles, device_->processors);
    const double fed_cycles = planes_b_ > 1 ? 12 + tile_n_ / 4.0 : 20 + tile_n_ / 3.0;
    // A lone warpgroup waits for each instruction's sums.
    const double least_cycles = tile_m_ == 64 && tiles <= device_->processors ? 26 : 0;
    const double scale = tile_m_ == 64 && cluster() == 1 ? 0.85 : 0.94;
    const double each = wgmma_ ? scale * std::max({tensor_cycles(), fed_cycles, least_cycles}) : tensor_cycles();
    const double bytes_per_cycle = std::min(kLoadedBytesPerCycle * device_->processors / busy_processors, 52.0);
    const double waiting = stages() < 3 ? 1.25 : 1;
    const double loads = loaded_bytes() / bytes_per_cycle;
    return waiting * std::max(instructions() * each, loads) + 0.05 * loads + (cluster() > 1 ? 50 : 13);
  }

  /// The arguments, but for the operands.
  [[nodiscard]] kernels::MainloopArguments tile_order(const Shape& shape) const {
    kernels::MainloopArguments arguments{};
    arguments.batch = static_cast<u32>(shape.batch);
    arguments.layers = static_cast<u32>(layers(shape));
    arguments.steps = static_cast<u32>(ceil_div(shape.k, step_));
    arguments.steps_per_layer = static_cast<u32>(splits(shape).k_each / step_);
    arguments.whole_units = static_cast<u32>(units(shape) - halved_units(shape));
    arguments.units_m = static_cast<u32>(units_m(shape));
    arguments.units_n = static_cast<u32>(units_n(shape));
    for (int i = 0; i < kernels::kMostModuli; ++i) arguments.reducers[i] = kernels::make_reducer(i, 1, 4, false);

    // The tiles that run together read the least from memory when they take as many bytes of A as of B.
    const double band_tiles = std::sqrt(product_of(resident(), tile_n_, planes_b_) / product_of(tile_m_, planes_a_));
    arguments.band_units = std::clamp(static_cast<u32>(std::lround(band_tiles / cluster_m_)), 1U, arguments.units_m);
    return arguments;
  }

  int planes_a_;
  int planes_b_;
  int slabs_;
  int cluster_m_;
  int cluster_n_;
};

}  // namespace

std::vector<Axis> packed_mainloop_axes(int narrowest_tile, const std::vector<Axis>& more) {
  std::vector<int> widths{16, 32, 64, 96, 128, 192, 256};
  std::erase_if(widths, [&](int width) { return width < narrowest_tile; });
  std::vector<Axis> axes{{"wgmma", {0, 1}},     {"tile_m", {64, 128}}, {"tile_n", widths},
                         {"tile_k", {64, 128}}, {"cluster_m", {1, 2}}, {"cluster_n", {1, 2}}};
  axes.insert(axes.end(), more.begin(), more.end());
  return axes;
}

std::unique_ptr<Mainloop> make_packed_mainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device,
                                               const Config& config) {
  return std::make_unique<PackedMainloop>(kind, scheme, device, config);
}

}  // namespace tuned::internal::matmul
