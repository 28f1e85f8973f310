#include "matmul/pack.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuned::internal::matmul {
namespace {

using kernels::kDepthMultiple;
using kernels::kRowMultiple;
using kernels::kSlabDepth;

void describe_operand(KernelConfig& config, char side, const MatmulKind& kind, DType type, bool along_k,
                      const Encoding& encoding) {
  // Signs make no difference to an element whose upper bits are dropped.
  const bool truncated = !kind.is_modular() && size_bits(type) >= kind.c_bits;
  config.type(std::string(1, side), truncated ? integer_type(size_bits(type), false) : type)
      .flag(fmt::format("k{}AlongK", side), along_k)
      .number(fmt::format("k{}Bits", side), encoding.bits)
      .flag(fmt::format("k{}Signed", side), encoding.is_signed)
      .flag(fmt::format("k{}Reduces", side), encoding.reduces)
      .number(fmt::format("k{}Planes", side), encoding.planes);
}

/// The part of [0, extent) that covers a range in whole multiples.
Range widened(const Range& range, int64_t extent, int64_t multiple) {
  const int64_t end = std::min(round_up(std::min(range.end, extent), multiple), extent);
  return {std::min(range.first / multiple * multiple, end), end};
}

}  // namespace

PackedOperand::PackedOperand(std::size_t slot, const Problem& problem, const Encoding& encoding,
                             const Shape& largest_panel, int64_t workspace_offset)
    : slot_(slot),
      type_(slot == 0 ? kind_of(problem).a : kind_of(problem).b),
      encoding_(encoding),
      broadcast_(slot == 0 ? kind_of(problem).a_broadcast : kind_of(problem).b_broadcast),
      prepared_(slot == 0 ? kind_of(problem).a_prepared : kind_of(problem).b_prepared),
      held_(prepared_ ? shape_of(problem) : largest_panel),
      workspace_offset_(workspace_offset) {
  if (broadcast_) held_.batch = 1;
  strides_.slab_stride = round_up(rows_of(held_), kRowMultiple) * kSlabDepth;
  strides_.plane_stride = strides_.slab_stride * (round_up(held_.k, kDepthMultiple) / kSlabDepth);
  strides_.batch_stride = broadcast_ ? 0 : strides_.plane_stride * encoding.planes;
}

int64_t PackedOperand::bytes() const {
  return strides_.plane_stride * encoding_.planes * held_.batch + kernels::kSlackBytes;
}

bool PackedOperand::shares(const Panel& one, const Panel& other) const {
  return rows_of(one.first) == rows_of(other.first) && one.first.k == other.first.k &&
         (broadcast_ || one.first.batch == other.first.batch);
}

kernels::Planes PackedOperand::planes(const Bindings& bindings, const Panel& panel) const {
  kernels::Planes planes = strides_;
  planes.data =
      reinterpret_cast<kernels::u8*>(prepared_ ? bindings.packed[slot_] : bindings.workspace + workspace_offset_);
  if (prepared_) planes.data = planes.at(panel.first.batch, 0, panel.first.k / kSlabDepth, rows_of(panel.first));
  return planes;
}

kernels::PackJob PackedOperand::job(const Bindings& bindings, const Panel& panel) const {
  const auto& call = bindings.as<Arguments>();
  const View source = slot_ == 0 ? call.a : call.b.transposed();
  const int64_t blocks = ceil_div(rows_of(panel.shape), kernels::pack_block_rows(size_bytes(type_))) *
                         ceil_div(panel.shape.k, kDepthMultiple) * (broadcast_ ? 1 : panel.shape.batch);
  return {view_from(source, type_, broadcast_ ? 0 : panel.first.batch, rows_of(panel.first), panel.first.k),
          planes(bindings, panel), rows_of(panel.shape), panel.shape.k, static_cast<kernels::u32>(blocks)};
}

Panel PackedOperand::changed_part(const Arguments& arguments) const {
  const Range rows = widened(slot_ == 0 ? arguments.pack_rows : arguments.pack_cols, rows_of(held_), kRowMultiple);
  const Range k = widened(slot_ == 0 ? arguments.pack_cols : arguments.pack_rows, held_.k, kDepthMultiple);
  const int64_t row_count = rows.end - rows.first;
  return {{rows.first, rows.first, k.first, 0}, {row_count, row_count, k.end - k.first, held_.batch}};
}

Packing PackedOperand::packing(std::size_t kernel, const Scheme& scheme) const {
  const auto bind = [operand = *this](const Bindings& bindings, Launch& launch) {
    const kernels::PackJob job = operand.job(bindings, operand.changed_part(bindings.as<Arguments>()));
    const kernels::PackJob none{};
    bind_pack(bindings, operand.slot_ == 0 ? job : none, operand.slot_ == 0 ? none : job, launch);
  };
  const std::string format = fmt::format("{} {} of {}: {} bits, signed {}, reduced {}, {} batches", encoding_.planes,
                                         scheme.has_residues() ? "residues" : "limbs", slot_ == 0 ? "a" : "b",
                                         encoding_.bits, encoding_.is_signed, encoding_.reduces, held_.batch);
  return {format, bytes(), {KernelStep{kernel, bind}}};
}

KernelSource pack_kernel(const MatmulKind& kind, const Scheme& scheme) {
  KernelConfig config;
  config.flag("kResidues", scheme.has_residues());
  describe_operand(config, 'A', kind, kind.a, kind.a_layout == Layout::row, scheme.a);
  describe_operand(config, 'B', kind, kind.b, kind.b_layout == Layout::col, scheme.b);
  return config.instantiate("pack");
}

void bind_pack(const Bindings& bindings, const kernels::PackJob& a, const kernels::PackJob& b, Launch& launch) {
  launch.blocks = int64_t{a.blocks} + b.blocks;
  launch.threads = kernels::kPackThreads;
  launch.pass(kernels::PackArguments{a, b, bindings.as<Arguments>().output.modulus});
}

}  // namespace tuned::internal::matmul
