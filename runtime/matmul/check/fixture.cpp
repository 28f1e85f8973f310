#include "matmul/check/fixture.hpp"

#include "check/periodic_fill.hpp"
#include "matmul/call/request.hpp"
#include "matmul/check/layout.hpp"
#include "matmul/check/tables.hpp"

namespace tuned::internal::matmul {
namespace {

using kernels::Tiling;

/// Around the inputs' elements: a NaN, or a large integer, which spoils any sum that takes it in.
constexpr std::byte kInputPadding{0xFF};

struct Layouts {
  FixtureLayout a;
  FixtureLayout b;
  FixtureLayout c;
  FixtureLayout addend;
};

/// Each batch starts at another row and column of the tables, unless one operand serves them all, or the
/// moduli follow the tables.
Layouts lay_out(const MatmulKind& kind, const Shape& shape) {
  using Direction = FixtureLayout::Direction;
  const int row_shift = kind.a_broadcast || (kind.ring_axes & IntegerRing::kByRow) != 0 ? 0 : 7;
  const int col_shift = kind.b_broadcast || (kind.ring_axes & IntegerRing::kByCol) != 0 ? 0 : 11;
  const auto rows = [&](int stride) { return Direction{shape.m, {kRowPeriod, row_shift, stride}}; };
  const auto cols = [&](int stride) { return Direction{shape.n, {kColPeriod, col_shift, stride}}; };
  const Direction depth{shape.k, {kDepthPeriod, 0, 1}};
  return {{kind.a, rows(kDepthPeriod), depth, kind.a_broadcast ? 1 : shape.batch, kind.a_layout, kind.access},
          {kind.b, depth, cols(kDepthPeriod), kind.b_broadcast ? 1 : shape.batch, kind.b_layout, kind.access},
          {kind.c, rows(kColPeriod), cols(1), shape.batch, Layout::row, kind.access},
          {kind.c, {1, {kRowPeriod, 0, 0}}, cols(1), shape.batch, Layout::row, kind.access}};
}

std::string format_element(Word bits, DType type) {
  if (!is_integer(type)) return fmt::format("{}", real_of(bits, type));
  if (!is_signed(type)) return fmt::format("{}", bits);
  return fmt::format("{}", static_cast<int64_t>(extended(bits, size_bits(type), true)));
}

class MatmulFixture final : public Fixture {
 public:
  MatmulFixture(const Problem& problem, std::shared_ptr<const FixtureTables> tables, Device& device, Stream stream,
                const Linker& link)
      : device_(device),
        stream_(stream),
        kind_(kind_of(problem)),
        layouts_(lay_out(kind_, shape_of(problem))),
        tables_(std::move(tables)),
        periodic_(device, stream, link) {
    const int64_t wanted = count_copies(device_,
                                        layouts_.a.allocation_bytes() + layouts_.b.allocation_bytes() +
                                            layouts_.c.allocation_bytes() * (kind_.wide ? 2 : 1),
                                        layouts_.addend.allocation_bytes());
    addend_ = allocate(device_, layouts_.addend.allocation_bytes());
    fill(layouts_.addend, addend_, periodic_.upload(tables_->addend));
    for (const auto& trial : tables_->trials) expected_.push_back(periodic_.upload(trial.c));
    if (kind_.wide) expected_high_ = periodic_.upload(tables_->high);
    if (kind_.has_rings()) add_rings(shape_of(problem));
    add_copies(wanted);

    scaled_ = copies_[0].arguments;
    if (!kind_.wide) scaled_.output.addend = layouts_.addend.view(addend_.get());
    scaled_.output.alpha = tables_->trials[1].alpha;
    scaled_.output.beta = tables_->trials[1].beta;
  }

  [[nodiscard]] int copies() const override { return static_cast<int>(copies_.size()); }
  [[nodiscard]] const void* arguments(int copy) const override { return &copies_.at(copy).arguments; }
  [[nodiscard]] int trials() const override { return static_cast<int>(tables_->trials.size()); }

  const void* begin_trial(int trial) override {
    poison(copies_[0], trial);
    return trial == 0 ? arguments(0) : &scaled_;
  }

  std::optional<std::string> judge_trial(int trial) override {
    const Tiling c = layouts_.c.tiling(copies_[0].c.get());
    const FixtureTables::Trial& wanted = tables_->trials.at(trial);
    const auto offset_bytes = periodic_.first_fault(c, expected_.at(trial), wanted.poison, !is_integer(kind_.c));
    if (offset_bytes) return describe_fault(c, *offset_bytes, wanted);
    if (!kind_.wide) return std::nullopt;
    const auto in_high =
        periodic_.first_fault(layouts_.c.tiling(copies_[0].high.get()), expected_high_, wanted.poison, false);
    return in_high ? std::optional("the high half is wrong: " + layouts_.c.position(*in_high).name) : std::nullopt;
  }

  void flag_faults(int trial, uint32_t* flag) override {
    periodic_.flag_faults(layouts_.c.tiling(copies_[0].c.get()), expected_.at(trial), tables_->trials.at(trial).poison,
                          !is_integer(kind_.c), flag);
    if (!kind_.wide) return;
    periodic_.flag_faults(layouts_.c.tiling(copies_[0].high.get()), expected_high_, tables_->trials.at(trial).poison,
                          false, flag);
  }

 private:
  struct Copy {
    Allocation a;
    Allocation b;
    Allocation c;
    Allocation high{};
    Arguments arguments{};
  };

  void fill(const FixtureLayout& layout, const Allocation& operand, const Allocation& table) {
    device_.fill(operand.get(), kInputPadding, layout.allocation_bytes(), stream_);
    periodic_.fill(layout.tiling(operand.get()), table);
  }

  void poison(const Copy& copy, int trial) {
    for (std::byte* output : {copy.c.get(), copy.high.get()}) {
      if (output == nullptr) continue;
      device_.fill(output, std::byte{tables_->trials.at(trial).poison}, layouts_.c.allocation_bytes(), stream_);
    }
  }

  void add_rings(const Shape& shape) {
    const auto along = [&](int axis, int64_t extent) { return (kind_.ring_axes & axis) != 0 ? extent : 1; };
    const int64_t rows = along(IntegerRing::kByRow, shape.m);
    const int64_t cols = along(IntegerRing::kByCol, shape.n);
    std::vector<IntegerRing> rings(along(IntegerRing::kByBatch, shape.batch) * rows * cols);
    for (int64_t at = 0; at < std::ssize(rings); ++at) {
      rings[at] = kernels::make_ring(tables_->modulus_at(kind_, at / cols % rows, at % cols), kind_.modulus_bits);
    }
    rings_ = periodic_.upload(rings);
    const View dense = rings_operand(reinterpret_cast<const IntegerRing*>(rings_.get()), rows, cols, 1).view;
    rings_view_ = {dense.data, rows > 1 ? dense.row_stride : 0, cols > 1 ? dense.col_stride : 0,
                   along(IntegerRing::kByBatch, shape.batch) > 1 ? dense.batch_stride : 0};
  }

  /// Only the first copy is a must.
  void add_copies(int64_t wanted) {
    const Allocation a_table = periodic_.upload(tables_->a);
    const Allocation b_table = periodic_.upload(tables_->b);
    while (copies() < wanted) {
      const auto get = copies_.empty() ? allocate : try_allocate;
      Copy copy{get(device_, layouts_.a.allocation_bytes()), get(device_, layouts_.b.allocation_bytes()),
                get(device_, layouts_.c.allocation_bytes())};
      if (kind_.wide) copy.high = get(device_, layouts_.c.allocation_bytes());
      if (!copy.a || !copy.b || !copy.c || (kind_.wide && !copy.high)) break;
      fill(layouts_.a, copy.a, a_table);
      fill(layouts_.b, copy.b, b_table);
      poison(copy, 0);  // so that the host maps its pages before it is timed
      copy.arguments = plain_arguments(copy);
      copies_.push_back(std::move(copy));
    }
  }

  [[nodiscard]] Arguments plain_arguments(const Copy& copy) const {
    Arguments arguments;
    arguments.a = layouts_.a.view(copy.a.get());
    arguments.b = layouts_.b.view(copy.b.get());
    arguments.output.c = layouts_.c.view(copy.c.get());
    arguments.output.alpha = tables_->trials[0].alpha;
    arguments.output.beta = tables_->trials[0].beta;
    arguments.output.mask = kernels::low_mask(kind_.c_bits);
    if (kind_.is_modular()) arguments.output.modulus = kernels::make_modulus(tables_->modulus);
    arguments.output.beside = kind_.wide ? layouts_.c.view(copy.high.get()) : rings_view_;
    return arguments;
  }

  std::string describe_fault(const Tiling& c, int64_t offset_bytes, const FixtureTables::Trial& trial) {
    const auto [name, entry] = layouts_.c.position(offset_bytes);
    if (entry == kernels::kPaddingEntry) return fmt::format("it wrote outside C: {}", name);

    Word bits = 0;
    device_.download(&bits, c.data + offset_bytes, c.slot_bytes, stream_);
    const kernels::Expected expected = trial.c.at(entry);
    const std::string margin = expected.tolerance > 0 ? fmt::format(" within {:.3g}", expected.tolerance) : "";
    const bool unwritten = bits == kernels::repeated_byte(trial.poison, c.slot_bytes);
    return fmt::format("C at {} is {}{}, and should be {}{}", name, format_element(bits, kind_.c),
                       unwritten ? " (never written)" : "", format_element(expected.bits, kind_.c), margin);
  }

  Device& device_;
  Stream stream_;
  MatmulKind kind_;
  Layouts layouts_;
  std::shared_ptr<const FixtureTables> tables_;
  PeriodicFill periodic_;
  std::vector<Copy> copies_;
  Allocation addend_;
  Allocation rings_;
  View rings_view_{};
  Allocation expected_high_;
  Arguments scaled_;                  ///< of trial 1
  std::vector<Allocation> expected_;  ///< for each trial
};

}  // namespace

std::unique_ptr<Fixture> make_fixture(const Problem& problem, Device& device, Stream stream, const Linker& link) {
  return fixture_maker(problem)(device, stream, link);
}

FixtureMaker fixture_maker(const Problem& problem) {
  const auto tables = std::make_shared<const FixtureTables>(make_tables(kind_of(problem), shape_of(problem)));
  return [problem, tables](Device& device, Stream stream, const Linker& link) {
    return std::make_unique<MatmulFixture>(problem, tables, device, stream, link);
  };
}

}  // namespace tuned::internal::matmul
