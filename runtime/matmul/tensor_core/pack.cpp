#include "matmul/tensor_core/pack.hpp"

#include <fmt/core.h>

#include <algorithm>
#include <random>

#include "matmul/shared/split_k.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::kDepthMultiple;
using kernels::u32;

KernelSource pack_kernel(const MatmulKind& kind, const Scheme& scheme, bool strassen, bool only_watches) {
  return KernelConfig()
      .flag("kResidues", scheme.has_residues())
      .flag("kStrassen", strassen)
      .flag("kPacksA", only_watches || scheme.a.packed)
      .flag("kOnlyWatches", only_watches)
      .group("A", side_config(0, kind, scheme))
      .group("B", side_config(1, kind, scheme))
      .instantiate("matmul/tensor_core/pack");
}

KernelSource scale_kernel(const MatmulKind& kind, const Scheme& scheme) {
  return KernelConfig()
      .type("T", kind.a)
      .number("kBits", scheme.a.bits - 1)
      .flag("kAAlongK", kind.a_layout == Layout::row)
      .flag("kBAlongK", kind.b_layout == Layout::col)
      .instantiate("matmul/tensor_core/scale");
}

void launch_pack(const kernels::PackArguments& jobs, Launch& launch) {
  launch.blocks = int64_t{jobs.a.blocks} + jobs.b.blocks;
  launch.threads = kernels::kPackThreads;
  launch.starts_early = true;
  launch.pass(jobs);
}

/// Forms have a mark of their own, since theirs stays up, and their memory may later be a workspace.
kernels::u64 flag_mark(bool of_form) {
  static const kernels::u64 noise = [] {
    std::random_device source;
    return std::uniform_int_distribution<kernels::u64>(1, kernels::low_mask(63 - kernels::Flag::kCountBits))(source);
  }();
  return (2 * noise + (of_form ? 1 : 0)) << kernels::Flag::kCountBits;
}

/// The part of [0, extent) that covers a range in whole multiples.
Range widened(const Range& range, int64_t extent, int64_t multiple) {
  const int64_t end = std::min(round_up(std::min(range.end, extent), multiple), extent);
  return {std::min(range.first / multiple * multiple, end), end};
}

}  // namespace

KernelConfig side_config(std::size_t slot, const MatmulKind& kind, const Scheme& scheme) {
  const bool is_a = slot == 0;
  const Encoding& encoding = is_a ? scheme.a : scheme.b;
  return KernelConfig()
      .type("T", read_type(kind, is_a))
      .flag("kAlongK", is_a ? kind.a_layout == Layout::row : kind.b_layout == Layout::col)
      .number("kBits", encoding.bits)
      .number("kPromisedBits", encoding.promised_bits)
      .flag("kSigned", encoding.is_signed)
      .flag("kReduces", encoding.reduces)
      .flag("kHasRings", encoding.reduces && kind.has_rings())
      .number("kPlanes", encoding.planes)
      .number("kFolds", is_a ? 1 : scheme.folds)
      .number("kSlabDepth", scheme.slab_depth)
      .flag("kPlain", scheme.plain)
      .number("kRunWidth", scheme.run_width_of(slot))
      .flag("kInverts", is_a);
}

PackedOperand::PackedOperand(std::size_t slot, const Problem& problem, const Scheme& scheme, const Shape& largest_pass,
                             int64_t workspace_offset)
    : slot_(slot),
      type_(slot == 0 ? kind_of(problem).a : kind_of(problem).b),
      scheme_(scheme),
      encoding_(slot == 0 ? scheme.a : scheme.b),
      broadcast_(slot == 0 ? kind_of(problem).a_broadcast : kind_of(problem).b_broadcast),
      prepared_(encoding_.packed && (slot == 0 ? kind_of(problem).a_prepared : kind_of(problem).b_prepared)),
      held_(prepared_ ? shape_of(problem) : largest_pass),
      workspace_offset_(workspace_offset),
      strides_(strides()) {}

int64_t PackedOperand::row_bytes(const Shape& shape) const {
  return round_up(shape.k * scheme_.packed_bytes(), kDepthMultiple);
}

int64_t PackedOperand::plane_bytes() const { return round_up(rows_of(held_), group_rows()) * row_bytes(held_); }

kernels::Planes PackedOperand::strides() const {
  const int planes = scheme_.all_planes(encoding_);
  const int64_t depth = scheme_.slab_depth;
  const int64_t row = row_bytes(held_);
  const int64_t batch_stride = broadcast_ ? 0 : plane_bytes() * planes;
  if (scheme_.plain && scheme_.has_residues()) return {nullptr, row, depth, plane_bytes(), batch_stride};
  // A row has all its limbs, A's upwards and B's downwards, so that a diagonal is one long dot product.
  if (scheme_.plain) return {nullptr, planes * row, depth, has_limbs_downwards() ? -row : row, batch_stride};
  const int64_t slab_bytes = round_up(rows_of(held_), group_rows()) * depth;
  if (depth == kernels::kChunkBytes) return {nullptr, depth, slab_bytes * planes, slab_bytes, batch_stride};
  return {nullptr, depth, slab_bytes, plane_bytes(), batch_stride};
}

int64_t PackedOperand::planes_bytes() const {
  return plane_bytes() * scheme_.all_planes(encoding_) * batches_of(held_) + kernels::kSlackBytes;
}

int64_t PackedOperand::bytes() const {
  const int64_t exponents = scheme_.scales ? rows_of(held_) * batches_of(held_) : 0;
  return planes_bytes() + round_up(exponents * int64_t{sizeof(kernels::i32)}, kSlotAlignment) +
         (prepared_ && encoding_.promised_bits != 0 ? kSlotAlignment : 0);
}

std::string PackedOperand::format() const {
  const char* form = scheme_.has_residues() ? "residues" : scheme_.floats ? "floats" : "limbs";
  return fmt::format(
      "{} {}{} of {} as {}: {} bits, promised {}, signed {}, reduced {}, {} batches, runs of {}, slabs of {}",
      scheme_.all_planes(encoding_), scheme_.plain ? "plain " : "", form, slot_ == 0 ? "a" : "b", name_of(type_),
      encoding_.bits, encoding_.promised_bits, encoding_.is_signed, encoding_.reduces, batches_of(held_), run_width(),
      scheme_.slab_depth);
}

bool PackedOperand::shares(const Pass& one, const Pass& other) const {
  const Shape& first = terms_of(one)[0].box.first;
  const Shape& second = terms_of(other)[0].box.first;
  return rows_of(first) == rows_of(second) && first.k == second.k && (broadcast_ || first.batch == second.batch);
}

Pass PackedOperand::changed_part(const Arguments& arguments) const {
  // A changed element may change the scale of its whole row.
  const Range changed_k = scheme_.scales ? Range{} : slot_ == 0 ? arguments.pack_cols : arguments.pack_rows;
  const Range k = widened(changed_k, held_.k, kDepthMultiple);
  const Range rows = widened(slot_ == 0 ? arguments.pack_rows : arguments.pack_cols, rows_of(held_), group_rows());
  const int64_t row_count = rows.end - rows.first;
  return plain_pass({{rows.first, rows.first, k.first, 0}, {row_count, row_count, k.end - k.first, held_.batch}});
}

std::byte* PackedOperand::memory(const Bindings& bindings) const {
  return prepared_ ? bindings.packed[slot_] : bindings.workspace + workspace_offset_;
}

kernels::Flag PackedOperand::flag(const Bindings& bindings) const {
  if (encoding_.promised_bits == 0) return {};
  std::byte* word = prepared_ ? memory(bindings) + planes_bytes() : bindings.workspace;
  return {reinterpret_cast<kernels::u64*>(word), flag_mark(prepared_)};
}

kernels::PackSource PackedOperand::source(const Bindings& bindings, const Panel& box) const {
  const auto& call = bindings.as<Arguments>();
  const View whole = slot_ == 0 ? call.a : call.b.transposed();
  return {view_from(whole, type_, box.first.batch, rows_of(box.first), box.first.k), rows_of(box.shape), box.shape.k};
}

kernels::Planes PackedOperand::planes(const Bindings& bindings, const Pass& pass) const {
  if (!encoding_.packed) return {};
  const Shape first = corner(pass);
  kernels::Planes planes = strides_;
  planes.data = reinterpret_cast<kernels::u8*>(memory(bindings));
  if (has_limbs_downwards()) planes.data += (encoding_.planes - 1) * row_bytes(held_);
  planes.data = planes.at(first.batch, 0, first.k * scheme_.packed_bytes() / scheme_.slab_depth, rows_of(first));
  return planes;
}

kernels::Scaled PackedOperand::scaled(const Bindings& bindings, const Pass& pass) const {
  if (!scheme_.scales) return {};
  const int64_t batch_stride = broadcast_ ? 0 : rows_of(held_);
  auto* exponents = reinterpret_cast<kernels::i32*>(memory(bindings) + planes_bytes());
  return {source(bindings, terms_of(pass)[0].box).view,
          exponents + corner(pass).batch * batch_stride + rows_of(corner(pass)), batch_stride};
}

kernels::ScaleJob PackedOperand::scale_job(const Bindings& bindings, const Pass& pass) const {
  const int64_t blocks = ceil_div(rows_of(pass.shape), kernels::kScaleRows) * batches_of(pass.shape);
  return {scaled(bindings, pass), rows_of(pass.shape), pass.shape.k, static_cast<u32>(blocks)};
}

kernels::PackJob PackedOperand::pack_job(const Bindings& bindings, const Pass& pass) const {
  const int packed_bytes = scheme_.packed_bytes();
  const int64_t blocks = ceil_div(rows_of(pass.shape), kernels::pack_block_rows(size_bytes(type_), packed_bytes)) *
                         ceil_div(pass.shape.k, 8 * kernels::pack_depth(packed_bytes)) * batches_of(pass.shape) *
                         (slot_ == 0 ? 1 : scheme_.folds);
  const auto& [first, second] = terms_of(pass);
  const View& rings = bindings.as<Arguments>().output.beside;
  const View own_rings = !encoding_.reduces ? View{} : slot_ == 0 ? rings : rings.transposed();
  return {source(bindings, first.box),
          source(bindings, second.box),
          second.negative,
          scaled(bindings, pass),
          planes(bindings, pass),
          rows_of(pass.shape),
          pass.shape.k,
          static_cast<u32>(blocks),
          flag(bindings),
          view_from(own_rings, DType::uint64, first.box.first.batch, rows_of(first.box.first), 0)};
}

void add_watch_step(Plan& plan, const Problem& problem, const Scheme& scheme, const PackedOperand& a,
                    const PackedOperand& b, bool (*is_needed)(const Arguments&)) {
  const auto bind = [=, whole = plain_pass({{}, shape_of(problem)})](const Bindings& bindings, Launch& launch) {
    const auto job = [&](const PackedOperand& operand) {
      return operand.is_watched_by_call() ? operand.pack_job(bindings, whole) : kernels::PackJob{};
    };
    if (is_needed(bindings.as<Arguments>())) launch_pack({job(a), job(b), {}}, launch);
  };
  plan.steps.emplace_back(KernelStep{plan.add_kernel(pack_kernel(kind_of(problem), scheme, false, true)), bind});
}

Packer::Packer(Plan& plan, const MatmulKind& kind, const Scheme& scheme, bool strassen) {
  if (scheme.b.packed) pack_kernel_ = plan.add_kernel(pack_kernel(kind, scheme, strassen, false));
  if (scheme.scales) scale_kernel_ = plan.add_kernel(scale_kernel(kind, scheme));
}

void Packer::add_steps(std::vector<Step>& steps, const std::optional<PackedOperand>& a,
                       const std::optional<PackedOperand>& b, const PassOf& pass_of) const {
  if (!a && !b) return;
  if (scale_kernel_) {
    steps.emplace_back(KernelStep{*scale_kernel_, [=](const Bindings& bindings, Launch& launch) {
                                    const Pass pass = pass_of(bindings.as<Arguments>());
                                    const kernels::ScaleArguments jobs{
                                        a ? a->scale_job(bindings, pass) : kernels::ScaleJob{},
                                        b ? b->scale_job(bindings, pass) : kernels::ScaleJob{}};
                                    launch.blocks = int64_t{jobs.a.blocks} + jobs.b.blocks;
                                    launch.threads = kernels::kScaleRows * kernels::kScaleRows;
                                    launch.shared_bytes = launch.threads * kernels::kScaleSums * int{sizeof(double)};
                                    launch.starts_early = true;
                                    launch.pass(jobs);
                                  }});
  }
  steps.emplace_back(KernelStep{pack_kernel_, [=](const Bindings& bindings, Launch& launch) {
                                  const auto& call = bindings.as<Arguments>();
                                  const Pass pass = pass_of(call);
                                  launch_pack(
                                      {a ? a->pack_job(bindings, pass) : kernels::PackJob{},
                                       b ? b->pack_job(bindings, pass) : kernels::PackJob{}, call.output.modulus},
                                      launch);
                                }});
}

}  // namespace tuned::internal::matmul
