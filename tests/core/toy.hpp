#pragma once

#include <array>
#include <charconv>

#include "base/dtype.hpp"
#include "base/error.hpp"
#include "core/operation.hpp"

namespace tuned::internal {

/// It declines an empty problem, rejects a tile above m, and favours large tiles and little depth.
class Tiled final : public Strategy {
 public:
  [[nodiscard]] std::string_view name() const override { return "tiled"; }
  [[nodiscard]] const std::vector<Axis>& axes() const override { return axes_; }
  [[nodiscard]] Refusal declines(const Problem& problem, const DeviceInfo&) const override {
    return problem.extents[0] == 0 ? Refusal("empty") : std::nullopt;
  }
  [[nodiscard]] Refusal rejects(const Problem& problem, const DeviceInfo&, const Config& config) const override {
    return config["tile"] > problem.extents[0] ? Refusal("too wide") : std::nullopt;
  }
  [[nodiscard]] double estimate_us(const Problem&, const DeviceInfo&, const Config& config) const override {
    return 100.0 - config["tile"] + config["depth"];
  }
  [[nodiscard]] std::optional<Plan> plan(const Problem&, const DeviceInfo&, const Config&, int64_t) const override {
    return Plan{};
  }

 private:
  std::vector<Axis> axes_{{"tile", {8, 16, 32}}, {"depth", {1, 2}}};
};

/// An operation with the keys dtype, modulus, m and n. It remembers the fields that it was last given.
class Toy final : public Operation {
 public:
  struct Own {
    uint64_t modulus;
    uint64_t dtype;
  };

  [[nodiscard]] Problem problem(int64_t m, int64_t n, DType dtype = DType::int32, uint64_t modulus = 0) const {
    return {this, Kind::of(Own{modulus, static_cast<uint64_t>(dtype)}), {m, n, 1, 1}};
  }

  [[nodiscard]] std::string_view name() const override { return "toy"; }
  [[nodiscard]] std::span<const Strategy* const> strategies() const override { return strategies_; }
  [[nodiscard]] std::span<const std::string_view> extent_names() const override { return kExtentNames; }

  [[nodiscard]] Fields describe(const Kind& kind) const override {
    const auto [modulus, dtype] = kind.as<Own>();
    Fields fields{{"dtype", std::string(name_of(static_cast<DType>(dtype)))}};
    if (modulus != 0) fields["modulus"] = std::to_string(modulus);
    return fields;
  }

  [[nodiscard]] Problem parse(const Fields& fields) const override {
    given = fields;
    const auto number = [&](const std::string& key) {
      const std::string text = fields.contains(key) ? fields.at(key) : "0";
      uint64_t value = 0;
      const auto [end, fault] = std::from_chars(text.data(), text.data() + text.size(), value);
      if (fault != std::errc() || *end != '\0') fail(ErrorCode::unsupported, "'{}' cannot be '{}'", key, text);
      return value;
    };
    return problem(static_cast<int64_t>(number("m")), static_cast<int64_t>(number("n")),
                   fields.contains("dtype") ? parse_dtype(fields.at("dtype")) : DType::int32, number("modulus"));
  }

  [[nodiscard]] Label label(const Problem& problem) const override {
    return {describe(problem.kind)["dtype"], fmt::format("{}x{}", problem.extents[0], problem.extents[1]), ""};
  }

  [[nodiscard]] Variant fallback(const Problem&, const DeviceInfo&) const override { return {}; }
  [[nodiscard]] std::vector<Problem> common_problems(const DeviceInfo&) const override { return {}; }
  [[nodiscard]] Work work(const Problem&) const override { return {}; }
  [[nodiscard]] std::unique_ptr<Fixture> make_fixture(const Problem&, Device&, Stream, const Linker&) const override {
    return nullptr;
  }

  mutable Fields given;

 private:
  static constexpr std::array<std::string_view, 2> kExtentNames{"m", "n"};
  Tiled tiled_;
  std::array<const Strategy*, 1> strategies_{&tiled_};
};

}  // namespace tuned::internal
