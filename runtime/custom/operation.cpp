#include "custom/operation.hpp"

#include <algorithm>
#include <limits>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cache/digest.hpp"
#include "core/problem_text.hpp"
#include "custom/fixture.hpp"
#include "custom/source.hpp"

namespace tuned::internal::custom {
namespace {

constexpr std::array<std::string_view, 4> kSizeNames{"size0", "size1", "size2", "size3"};
constexpr std::array<std::string_view, 6> kRoleNames{"value", "size", "in", "out", "inout", "unchecked"};

/// The limits of every GPU that NVRTC compiles for.
Refusal refusal_of(const tuned_geometry& geometry, const DeviceInfo& device) {
  const auto within = [](int64_t value, int64_t least, int64_t most) { return value >= least && value <= most; };
  const auto& [x, y, z] = geometry.block;
  if (!within(x, 1, 1024) || !within(y, 1, 1024) || !within(z, 1, 64) || x * y * z > 1024) {
    return "a block has 1 to 1024 threads, and at most 64 along z";
  }
  if (!within(geometry.grid[0], 0, std::numeric_limits<int>::max()) || !within(geometry.grid[1], 0, 65535) ||
      !within(geometry.grid[2], 0, 65535)) {
    return "a grid has 0 to 2^31-1 blocks along x, and 0 to 65535 along y and z";
  }
  if (!within(geometry.shared_bytes, 0, device.shared_bytes)) return "the GPU has not that much shared memory";
  return std::nullopt;
}

void apply(const tuned_geometry& geometry, Launch& launch) {
  const auto narrow = [](int64_t value) { return static_cast<int>(value); };
  launch.blocks = geometry.grid[1] == 0 || geometry.grid[2] == 0 ? 0 : geometry.grid[0];
  launch.blocks_yz = {narrow(geometry.grid[1]), narrow(geometry.grid[2])};
  launch.threads = narrow(geometry.block[0]);
  launch.threads_yz = {narrow(geometry.block[1]), narrow(geometry.block[2])};
  launch.shared_bytes = narrow(geometry.shared_bytes);
}

class KernelStrategy final : public Strategy {
 public:
  explicit KernelStrategy(const Declaration& declaration) : declaration_(declaration) {
    cache::Digest lists;
    for (const auto& [name, values] : declaration.tunables) {
      default_.set(name, values.front());
      std::ranges::sort(axes_.emplace_back(Axis{name, values}).values);
      lists.add(name).add(std::ssize(values));
      for (const int value : values) lists.add(value);
    }
    revision_ = static_cast<int>(std::stoul(lists.hex().substr(0, 8), nullptr, 16));
  }

  [[nodiscard]] std::string_view name() const override { return "kernel"; }
  /// A digest of the tunables' lists, since a winner says nothing about values that it never met.
  [[nodiscard]] int revision() const override { return revision_; }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return axes_; }
  [[nodiscard]] const Config* default_config() const override { return &default_; }

  [[nodiscard]] Refusal declines(const Problem& /*problem*/, const DeviceInfo& device) const override {
    return device.is_gpu() ? Refusal() : "it is a CUDA kernel, and its buffers are in host memory";
  }

  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo& device, const Config& config) const override {
    if (!is_allowed(problem, config)) return "its restriction does not allow it";
    return refusal_of(geometry_of(problem, config), device);
  }

  /// The same for all, and long enough to be worth tuning.
  [[nodiscard]] double estimate_us(const Problem&, const DeviceInfo&, const Config&) const override { return 100; }

  [[nodiscard]] std::optional<Plan> plan(const Problem& problem, const DeviceInfo& /*device*/, const Config& config,
                                         int64_t /*workspace_limit_bytes*/) const override {
    const auto bind = [geometry = geometry_of(problem, config), owner = owner_of(problem)](const Bindings& bindings,
                                                                                           Launch& launch) {
      apply(geometry, launch);
      launch.parameters = bindings.as<Arguments>().addresses.data();
    };
    Plan plan;
    plan.steps.emplace_back(KernelStep{plan.add_kernel(source_of(declaration_, config)), bind});
    return plan;
  }

 private:
  static std::array<int, kMostTunables> values_of(const Config& config) {
    std::array<int, kMostTunables> values{};
    std::ranges::transform(config.settings(), values.begin(), &Config::Setting::value);
    return values;
  }

  [[nodiscard]] bool is_allowed(const Problem& problem, const Config& config) const {
    if (declaration_.allows == nullptr) return true;
    const int answer = declaration_.allows(declaration_.context, values_of(config).data(), problem.extents.data());
    return declaration_.checked(answer, "allows") != 0;
  }

  [[nodiscard]] tuned_geometry geometry_of(const Problem& problem, const Config& config) const {
    tuned_geometry geometry{sizeof geometry, {1, 1, 1}, {1, 1, 1}, 0};
    declaration_.checked(
        declaration_.geometry(declaration_.context, values_of(config).data(), problem.extents.data(), &geometry),
        "geometry");
    return geometry;
  }

  const Declaration& declaration_;
  std::vector<Axis> axes_;
  Config default_;
  int revision_ = 0;
};

class KernelOperation final : public Operation {
 public:
  explicit KernelOperation(std::shared_ptr<const Declaration> declaration)
      : declaration_(std::move(declaration)),
        name_(std::string(kOwnKernelPrefix) + declaration_->name),
        strategy_(*declaration_) {}

  [[nodiscard]] std::string_view name() const override { return name_; }
  [[nodiscard]] std::span<const Strategy* const> strategies() const override { return strategies_; }

  [[nodiscard]] Variant fallback(const Problem& problem, const DeviceInfo& device) const override {
    const std::vector<Estimate> accepted = rank_variants(problem, device);
    return accepted.empty() ? default_variant({&strategy_, {}}) : accepted.front().variant;
  }

  [[nodiscard]] std::span<const std::string_view> extent_names() const override {
    const auto sizes = std::ranges::count(declaration_->parameters, TUNED_ROLE_SIZE, &Parameter::role);
    return std::span(kSizeNames).first(static_cast<std::size_t>(sizes));
  }

  [[nodiscard]] Fields describe(const Kind& /*kind*/) const override {
    std::string list;
    for (const Parameter& parameter : declaration_->parameters) {
      append_item(list, fmt::format("{}:{}", kRoleNames.at(parameter.role), parameter.type_name()), ",");
    }
    return {{"parameters", list}};
  }

  [[nodiscard]] Problem parse(const Fields& /*fields*/) const override { fail_without_call(); }

  [[nodiscard]] Label label(const Problem& problem) const override {
    Label label{std::ranges::find_if(declaration_->parameters, &Parameter::is_checked)->type_name(), "", ""};
    for (std::size_t axis = 0; axis < std::max<std::size_t>(extent_names().size(), 1); ++axis) {
      append_item(label.shape, std::to_string(problem.extents[axis]), "x");
    }
    return label;
  }

  [[nodiscard]] std::vector<Problem> common_problems(const DeviceInfo& /*device*/) const override { return {}; }
  /// Unknown.
  [[nodiscard]] Work work(const Problem& /*problem*/) const override { return {}; }

  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem&, Device&, Stream, const Linker&) const override {
    fail_without_call();
  }

  [[nodiscard]] std::unique_ptr<Fixture> make_fixture_like(const void* arguments, const Problem& problem,
                                                           Device& device, Stream stream,
                                                           const Linker& link) const override {
    if (arguments == nullptr) fail_without_call();
    return make_copies(*declaration_, *static_cast<const Arguments*>(arguments), device, stream, [&](const void* copy) {
      link(*strategy_.plan(problem, device.info(), fallback(problem, device.info()).config, 0)).run({copy}, stream);
    });
  }

 private:
  [[noreturn]] void fail_without_call() const {
    fail(ErrorCode::unsupported, "{} can be tuned only with the arguments of a call", name_);
  }

  std::shared_ptr<const Declaration> declaration_;
  std::string name_;
  KernelStrategy strategy_;
  std::array<const Strategy*, 1> strategies_{&strategy_};
};

}  // namespace

std::shared_ptr<const Operation> make_operation(std::shared_ptr<const Declaration> declaration) {
  return std::make_shared<KernelOperation>(std::move(declaration));
}

}  // namespace tuned::internal::custom
