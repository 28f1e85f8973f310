#include "matmul/tensor_core/mainloop.hpp"

#include <algorithm>
#include <bit>
#include <cmath>

#include "matmul/shared/cost.hpp"
#include "matmul/tensor_core/pack.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::u32;

/// What the driver keeps of a processor's shared memory for each block.
constexpr int kReservedSharedBytes = 1024;

/// The multiply-adds of one processor in one cycle by mma.sync, times the bytes of an element.
double mma_rate(const DeviceInfo& device, bool doubles) {
  if (doubles) return 8 * (device.double_ratio > 2 ? 128.0 / device.double_ratio : device.capability == 90 ? 128 : 64);
  if (device.capability == 90) return 2400;
  return device.capability == 80 || device.capability / 10 == 10 ? 2048 : 1024;
}

}  // namespace

std::vector<Axis> Mainloop::axes(int narrowest_tile, const std::vector<Axis>& more) {
  std::vector<int> widths{16, 32, 64, 96, 128, 192, 256};
  std::erase_if(widths, [&](int width) { return width < narrowest_tile; });
  std::vector<Axis> axes{{"wgmma", {0, 1}},     {"tile_m", {64, 128}}, {"tile_n", widths},
                         {"tile_k", {64, 128}}, {"cluster_m", {1, 2}}, {"cluster_n", {1, 2}}};
  axes.insert(axes.end(), more.begin(), more.end());
  return axes;
}

Mainloop::Mainloop(const MatmulKind& kind, const Scheme& scheme, const DeviceInfo& device, const Config& config)
    : kind_(kind),
      scheme_(scheme),
      device_(&device),
      wgmma_(config.value_or("wgmma", 0) != 0),
      tile_m_(config.value_or("tile_m", 64)),
      tile_n_(config["tile_n"]),
      slabs_(config.value_or("tile_k", kernels::kSlabDepth) / kernels::kSlabDepth),
      cluster_m_(config.value_or("cluster_m", 1)),
      cluster_n_(config.value_or("cluster_n", 1)),
      split_(config.value_or("split", 1)) {}

int Mainloop::blocks_per_processor() const {
  if (scheme_.streams_a) return (registers() > 104 ? 1 : 2) * 128 / tile_m_;
  return wgmma_ ? kernels::wgmma_blocks_per_processor(tile_m_) : 1;
}

/// All that compute, if C may be unaligned and each has 32 columns or more.
int Mainloop::turning_warps() const {
  if (kind_.access == Access::aligned || scheme_.has_residues() || scheme_.streams_a || tile_n_ < 32) return 0;
  return wgmma_ ? tile_m_ / 16 : kernels::mma_threads(tile_m_, tile_n_) / 32;
}

int Mainloop::stage_bytes() const {
  const int barriers = wgmma_ ? kernels::kStageBarrierBytes : 0;
  return barriers + kernels::mainloop_stage_bytes(scheme_.streams_a ? 0 : tile_m_, tile_n_,
                                                  scheme_.tile_planes(scheme_.a), scheme_.tile_planes(scheme_.b),
                                                  slabs_);
}

int Mainloop::stages() const {
  if (scheme_.streams_a) return kernels::kStreamingStages;
  const int64_t room = (device_->shared_bytes + kReservedSharedBytes) / blocks_per_processor() - kReservedSharedBytes;
  return static_cast<int>(std::min<int64_t>((room - turning_bytes()) / stage_bytes(), wgmma_ ? 12 : 4));
}

/// Those of a thread's sums and fragments.
int Mainloop::registers() const {
  const int planes_a = scheme_.tile_planes(scheme_.a);
  const int planes_b = scheme_.tile_planes(scheme_.b);
  if (scheme_.streams_a) return scheme_.diagonals * tile_n_ / 2 + 12 * planes_a + 2 * planes_b;
  if (wgmma_) return scheme_.diagonals * tile_n_ / 2 + (planes_b > 1 ? 8 * planes_a : 0);
  const int cols = tile_n_ / kernels::mma_warps_n(tile_n_);
  const int sums = tile_m_ * tile_n_ / kernels::mma_threads(tile_m_, tile_n_);
  return scheme_.diagonals * sums * (has_doubles() ? 2 : 1) + (planes_a * (32 * sums / cols) + planes_b * cols) / 4;
}

int64_t Mainloop::layers(const Shape& shape) const {
  return scheme_.has_residues() ? scheme_.moduli : splits(shape).count;
}

double Mainloop::tiles_per_layer(const Shape& shape) const {
  return product_of(ceil_div(shape.m, int64_t{tile_m_} * cluster_m_), ceil_div(shape.n, int64_t{tile_n_} * cluster_n_),
                    cluster(), shape.batch);
}

int64_t Mainloop::most_k() const { return scheme_.most_k / kernels::kDepthMultiple * kernels::kDepthMultiple * split_; }

Refusal Mainloop::rejects(const Shape& shape) const {
  if (const Refusal reason = rejects_split(split_, shape.k, step(), tiles_per_layer(shape), *device_)) return reason;
  if (scheme_.streams_a) return registers() > 208 ? Refusal("the tile needs too many registers") : Refusal();
  if (wgmma_ && device_->architecture != "sm_90a") return "wgmma needs compute capability 9.0";
  if (wgmma_ && has_doubles()) return "wgmma has no float64";
  if (cluster() > (wgmma_ ? 2 : 1)) return "a cluster is at most two blocks, and needs wgmma";
  if (cluster() > device_->processors) return "the GPU is smaller than the cluster";
  if (!wgmma_ && !std::has_single_bit(static_cast<unsigned>(tile_n_))) {
    return "mma.sync needs a tile_n that is a power of two";
  }
  if (tile_n_ % (4 * scheme_.run_width) != 0) return "the tile is narrower than a group of columns";
  // A block starts with 128 registers a thread if it shares its processor, and one instruction must fit those.
  if (blocks_per_processor() == 1 ? registers() > 208 : registers() > 184 || tile_n_ > 192) {
    return "the tile needs too many registers";
  }
  if (stages() < 2) return "two stages need too much shared memory";
  return {};
}

/// The tensor cores, or shared memory where it cannot feed them, beside the loads from the L2 cache.
double Mainloop::step_cycles(double tiles) const {
  const double busy_processors = std::min<double>(tiles, device_->processors);
  const int planes_a = scheme_.tile_planes(scheme_.a);
  const int planes_b = scheme_.tile_planes(scheme_.b);
  const double instructions =
      product_of(products_below(planes_a, planes_b, scheme_.diagonals), tile_m_ / 64, 2 * slabs_);
  const double fed_cycles = planes_b > 1 ? 12 + tile_n_ / 4.0 : 20 + tile_n_ / 3.0;
  // The tensor cores run below the boost clock, and a lone warpgroup waits for each instruction's sums.
  const double least_cycles = tile_m_ == 64 && tiles <= device_->processors ? 26 : 0;
  const double each = wgmma_ ? 1.1 * std::max({tile_n_ / 2.0, fed_cycles, least_cycles})
                             : 64.0 * 32 * (tile_n_ + 16) / mma_rate(*device_, has_doubles());
  const double bytes =
      product_of(tile_m_ * planes_a / cluster_n_ + tile_n_ * planes_b / cluster_m_, slabs_, kernels::kSlabDepth);
  const double bytes_per_cycle = std::min(38 * device_->processors / busy_processors, 56.0);
  const double waiting = stages() < 3 ? 1.25 : 1;
  return waiting * overlapped(instructions * each, bytes / bytes_per_cycle) + 10;
}

/// The L1 cache passes 32 bytes of A or 128 of B in a cycle, and each warp waits for its own loads.
double Mainloop::streaming_step_cycles(double tiles) const {
  const double warps = tile_m_ / 16.0;
  const double loads = warps * kernels::kSlabDepth * (scheme_.a.planes / 2.0 + tile_n_ * scheme_.b.planes / 128.0);
  const double products = products_below(scheme_.a.planes, scheme_.b.planes, scheme_.diagonals);
  const double busy = overlapped(loads, products * tile_m_ * tile_n_ * kernels::kSlabDepth / mma_rate(*device_, false));
  const double resident = std::min<double>(std::ceil(tiles / device_->processors), blocks_per_processor());
  return std::max(busy, (busy + 2.75 * kLatencyCycles) / resident);
}

double Mainloop::estimate_us(const Shape& shape) const {
  const double tiles = tiles_per_layer(shape) * static_cast<double>(layers(shape));
  const double steps = product_of(splits(shape).k_each / step());
  const double ends =
      (kLatencyCycles + tile_m_ * tile_n_ / (kind_.access == Access::aligned || scheme_.has_residues() ? 12.0 : 3.0)) /
      blocks_per_processor();
  const double tile = steps * (scheme_.streams_a ? streaming_step_cycles(tiles) : step_cycles(tiles)) + ends;
  constexpr double kClusterUs = 1;  // to start both blocks, and end them, together
  return kKernelUs + (cluster() > 1 ? kClusterUs : 0) +
         cycles_us(*device_, std::ceil(tiles / device_->processors) * tile);
}

KernelSource Mainloop::kernel(bool partial, bool strassen) const {
  const auto top_type = [&](const Encoding& operand) {
    return scheme_.floats.value_or(integer_type(8, operand.is_signed && !scheme_.has_residues()));
  };
  KernelConfig config;
  config.number("kTileM", tile_m_)
      .number("kTileN", tile_n_)
      .number("kSlabs", slabs_)
      .number("kStages", stages())
      .number("kClusterM", cluster_m_)
      .number("kClusterN", cluster_n_)
      .number("kAPlanes", scheme_.tile_planes(scheme_.a))
      .number("kBPlanes", scheme_.tile_planes(scheme_.b))
      .number("kDiagonals", scheme_.diagonals)
      .type("TopA", top_type(scheme_.a))
      .type("TopB", top_type(scheme_.b))
      .flag("kResidues", scheme_.has_residues());
  if (!scheme_.has_residues()) {
    config.type("C", written_type(kind_, partial))
        .flag("kModular", kind_.is_modular())
        .flag("kStrassen", strassen)
        .number("kTurningWarps", turning_warps())
        .number("kTurnOffset", stages() * stage_bytes())
        .flag("kPairsRows", scheme_.streams_a)
        .number("kRunWidth", scheme_.run_width);
  }
  if (scheme_.streams_a) {
    return config.group("A", side_config(0, kind_, scheme_))
        .number("kBlocksPerProcessor", blocks_per_processor())
        .instantiate("matmul/tensor_core/mainloop_streaming");
  }
  return config.instantiate(wgmma_ ? "matmul/tensor_core/mainloop_wgmma" : "matmul/tensor_core/mainloop_mma");
}

Mainloop::Geometry Mainloop::geometry(const Shape& shape) const {
  kernels::MainloopArguments arguments{};
  arguments.batch = static_cast<u32>(shape.batch);
  arguments.layers = static_cast<u32>(layers(shape));
  arguments.steps = static_cast<u32>(ceil_div(shape.k, step()));
  arguments.steps_per_layer = static_cast<u32>(splits(shape).k_each / step());
  arguments.units_m = static_cast<u32>(ceil_div(shape.m, int64_t{tile_m_} * cluster_m_));
  arguments.units_n = static_cast<u32>(ceil_div(shape.n, int64_t{tile_n_} * cluster_n_));
  for (int i = 0; i < kernels::kMostModuli; ++i) arguments.reducers[i] = kernels::make_reducer(i, 1, 4, false);

  // The tiles that run together read the least from memory when they take as many bytes of A as of B.
  const int resident = device_->processors * blocks_per_processor();
  const double band_tiles = std::sqrt(product_of(resident, tile_n_, scheme_.tile_planes(scheme_.b)) /
                                      product_of(tile_m_, scheme_.tile_planes(scheme_.a)));
  arguments.band_units = std::clamp(static_cast<u32>(std::lround(band_tiles / cluster_m_)), 1U, arguments.units_m);

  const auto tiles = static_cast<int64_t>(tiles_per_layer(shape)) * layers(shape);
  if (scheme_.streams_a) return {arguments, tiles, kernels::streaming_threads(tile_m_), stages() * stage_bytes(), 1};
  return {arguments, wgmma_ ? std::min<int64_t>(tiles, int64_t{resident / cluster()} * cluster()) : tiles,
          wgmma_ ? kernels::wgmma_threads(tile_m_) : kernels::mma_threads(tile_m_, tile_n_),
          stages() * stage_bytes() + turning_bytes(), cluster()};
}

}  // namespace tuned::internal::matmul
