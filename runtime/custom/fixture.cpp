#include "custom/fixture.hpp"

#include <algorithm>
#include <cstring>
#include <deque>
#include <utility>

#include "check/periodic_fill.hpp"
#include "core/memory.hpp"
#include "custom/compare.hpp"

namespace tuned::internal::custom {
namespace {

constexpr int64_t kGuardBytes = 64 << 10;

/// The caller's memory under buffers that overlap, and the place of its copy.
struct Region {
  const std::byte* source = nullptr;
  int64_t bytes = 0;
  std::vector<std::size_t> members{};  ///< the indices of its arguments
  bool is_read = false;
  bool is_written = false;

  int64_t start = 0;  ///< of its first guard, in a set of copies
  /// No two neighbours have the same, so that copying past the end of one into the other shows.
  std::byte guard{};
  std::vector<std::byte> expected{};  ///< on the host, with the guards

  /// From `start` to the copy of an address.
  [[nodiscard]] int64_t offset_of(const void* address) const {
    const auto misalignment = static_cast<int64_t>(reinterpret_cast<std::uintptr_t>(source) % kSlotAlignment);
    return kGuardBytes + misalignment + (static_cast<const std::byte*>(address) - source);
  }
  [[nodiscard]] int64_t guarded_bytes() const {
    return round_up(offset_of(source) + bytes + kGuardBytes, kSlotAlignment);
  }
};

std::vector<Region> regions_of(std::span<const Parameter> parameters, std::span<const tuned_argument> values) {
  std::vector<std::size_t> buffers;
  for (std::size_t index = 0; index < values.size(); ++index) {
    if (parameters[index].is_buffer() && values[index].data != nullptr) buffers.push_back(index);
  }
  std::ranges::sort(buffers, {}, [&](std::size_t index) { return values[index].data; });

  std::vector<Region> regions;
  for (const std::size_t index : buffers) {
    const auto* first = static_cast<const std::byte*>(values[index].data);
    if (regions.empty() || first - regions.back().source >= regions.back().bytes) regions.push_back({first});
    Region& region = regions.back();
    region.bytes = std::max(region.bytes, first - region.source + static_cast<int64_t>(values[index].bytes));
    region.members.push_back(index);
    region.is_read |= parameters[index].role != TUNED_ROLE_OUT;
    region.is_written |= parameters[index].is_written();
  }
  return regions;
}

class Copies final : public Fixture {
 public:
  Copies(const Declaration& declaration, const Arguments& given, Device& device, Stream stream)
      : declaration_(declaration),
        given_(given.values),
        device_(device),
        stream_(stream),
        regions_(regions_of(declaration.parameters, given_)) {
    unsigned guard = 0x41;  // which makes ordinary floats
    for (Region& region : regions_) {
      region.start = std::exchange(set_bytes_, set_bytes_ + region.guarded_bytes());
      region.guard = static_cast<std::byte>(guard++);
    }
    set_bytes_ = std::max(set_bytes_, kSlotAlignment);
    const auto count = static_cast<int>(count_copies(device, set_bytes_));
    memory_ = allocate(device, count * set_bytes_);
    for (int copy = 0; copy < count; ++copy) {
      values_.push_back(rebased([&](const Region& region) { return place_of(region, copy); }));
      arguments_.emplace_back(declaration.parameters, values_.back());
      for (const Region& region : regions_) restore(region, copy);
    }
  }

  void expect(const std::function<void(const void*)>& run_default) {
    const bool has_reference = declaration_.reference != nullptr;
    if (!has_reference) run_default(begin_trial(0));
    for (Region& region : regions_) {
      if (has_reference || region.is_written) download(region, region.expected);
    }
    if (has_reference) {
      const auto on_host = rebased([](const Region& region) { return region.expected.data(); });
      declaration_.checked(declaration_.reference(declaration_.context, on_host.data()), "reference");
    }
    for (Region& region : regions_) {
      if (!region.is_written) {
        region.expected = std::vector<std::byte>();
      } else if (const auto fault = broken_guard(region, region.expected)) {
        fail(ErrorCode::invalid_argument, "the {} of {} {}", has_reference ? "reference" : "default config",
             declaration_.name, *fault);
      }
    }
  }

  [[nodiscard]] int copies() const override { return static_cast<int>(arguments_.size()); }
  [[nodiscard]] const void* arguments(int copy) const override { return &arguments_[static_cast<std::size_t>(copy)]; }

  /// A kernel that finds its own results may take another time, or overrun a buffer that it appends to.
  int begin_timing(int runs) override {
    for (const Region& region : regions_) {
      if (!region.is_read || !region.is_written) continue;
      for (int copy = 0; copy < copies(); ++copy) restore_contents(region, copy);
      runs = std::min(runs, copies());
    }
    return runs;
  }

  [[nodiscard]] int trials() const override { return 1; }

  const void* begin_trial(int /*trial*/) override {
    for (const Region& region : regions_) restore(region, 0);
    return arguments(0);
  }

  std::optional<std::string> judge_trial(int /*trial*/) override {
    for (const Region& region : regions_) {
      if (!region.is_written) continue;
      download(region, actual_);
      if (const auto fault = broken_guard(region, actual_)) return "it " + *fault;
      if (auto fault = wrong_contents(region)) return fault;
    }
    return std::nullopt;
  }

 private:
  [[nodiscard]] std::byte* place_of(const Region& region, int copy) const {
    return memory_.get() + copy * set_bytes_ + region.start;
  }

  /// The call's arguments, with each region at the place that `place` gives for it.
  std::vector<tuned_argument> rebased(const std::function<const std::byte*(const Region&)>& place) const {
    std::vector<tuned_argument> values(given_.begin(), given_.end());
    for (const Region& region : regions_) {
      for (const std::size_t index : region.members) {
        values[index].data = place(region) + region.offset_of(given_[index].data);
      }
    }
    return values;
  }

  void restore(const Region& region, int copy) {
    device_.fill(place_of(region, copy), region.guard, region.guarded_bytes(), stream_);
    restore_contents(region, copy);
  }

  void restore_contents(const Region& region, int copy) {
    if (region.bytes == 0) return;
    std::byte* contents = place_of(region, copy) + region.offset_of(region.source);
    region.is_read ? device_.copy(contents, region.source, region.bytes, stream_)
                   : device_.fill(contents, kPoison, region.bytes, stream_);
  }

  void download(const Region& region, std::vector<std::byte>& image) {
    image.resize(static_cast<std::size_t>(region.guarded_bytes()));
    device_.download(image.data(), place_of(region, 0), region.guarded_bytes(), stream_);
  }

  [[nodiscard]] std::optional<std::string> broken_guard(const Region& region, std::span<const std::byte> image) const {
    const auto is_broken = [&](std::span<const std::byte> guard) {
      return std::ranges::count(guard, region.guard) != std::ssize(guard);
    };
    const auto first = static_cast<std::size_t>(region.offset_of(region.source));
    const bool before = is_broken(image.first(first));
    if (!before && !is_broken(image.subspan(first + static_cast<std::size_t>(region.bytes)))) return std::nullopt;
    const std::size_t index = before ? region.members.front() : region.members.back();
    return fmt::format("wrote {} argument {}, which has {} bytes", before ? "before" : "past the end of", index,
                       given_[index].bytes);
  }

  std::optional<std::string> wrong_contents(const Region& region) {
    for (const std::size_t index : region.members) {
      const Parameter& parameter = declaration_.parameters[index];
      if (!parameter.is_written()) continue;
      std::byte* actual = actual_.data() + region.offset_of(given_[index].data);
      const std::byte* expected = region.expected.data() + region.offset_of(given_[index].data);
      const auto fault = parameter.is_checked()
                             ? first_difference(declaration_, parameter, actual, expected, given_[index].bytes)
                             : std::nullopt;
      if (fault) return fmt::format("in argument {}, {}", index, *fault);
      if (region.members.size() > 1) std::memcpy(actual, expected, given_[index].bytes);
    }
    // What has passed is equal by now, so a difference lies in an input that overlaps it.
    if (region.members.size() == 1 || std::memcmp(actual_.data(), region.expected.data(), actual_.size()) == 0)
      return std::nullopt;
    return "it wrote to an input, beside the output that overlaps it";
  }

  const Declaration& declaration_;
  std::span<const tuned_argument> given_;
  Device& device_;
  Stream stream_;
  std::vector<Region> regions_;
  int64_t set_bytes_ = 0;
  Allocation memory_;
  std::deque<std::vector<tuned_argument>> values_;
  std::deque<Arguments> arguments_;
  std::vector<std::byte> actual_;
};

}  // namespace

std::unique_ptr<Fixture> make_copies(const Declaration& declaration, const Arguments& given, Device& device,
                                     Stream stream, const std::function<void(const void*)>& run_default) {
  auto copies = std::make_unique<Copies>(declaration, given, device, stream);
  copies->expect(run_default);
  return copies;
}

}  // namespace tuned::internal::custom
