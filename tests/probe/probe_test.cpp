#include <doctest/doctest.h>

#include "matmul/operation.hpp"
#include "probe/limit.hpp"
#include "probe/loop.hpp"

namespace tuned::internal::probing {
namespace {

using doctest::Approx;
using kernels::u64;

const DeviceInfo kHopper{"Hopper", "sm_90a", 132, 227 << 10, 90, 50 << 20, 1.75, 3350, 2};

cache::Probe probe_with(std::initializer_list<std::pair<std::string_view, double>> units) {
  cache::Probe probe{
      {}, 0, {{"copy", "gb_per_s", 2000}, {"read", "gb_per_s", 3000}, {"theoretical", "gb_per_s", 3350}}};
  for (const auto& [name, tera_per_s] : units) probe.readings.push_back({std::string(name), "tera_per_s", tera_per_s});
  return probe;
}

Limit limit_for(const char* pattern, Fields fields, const cache::Probe& probe, const DeviceInfo& device = kHopper) {
  fields.emplace("shape", "4096x4096x4096");
  const Problem problem = matmul::operation().parse(fields);
  const Variant variant = rank_variants(parse_variant(matmul::operation(), pattern), problem, device).at(0).variant;
  return limit_of(variant, problem, device, probe).value();
}

TEST_CASE("a method is bound by its own unit and its own number of products") {
  struct Row {
    const char* variant;
    const char* dtype;
    std::string_view unit;
    double products;
  };
  for (const Row& row : std::vector<Row>{{"native", "int32", unit::kInt32, 1},
                                         {"native", "int64", unit::kInt64, 1},
                                         {"native", "int32->int64", unit::kInt32Wide, 1},
                                         {"native", "float16", unit::kFloat32, 1},
                                         {"double_fma", "int64", unit::kFloat64, 6},
                                         {"limbs{strassen=0}", "int16", unit::kInt8Tensor, 3},
                                         {"limbs{strassen=0}", "int32", unit::kInt8Tensor, 10},
                                         {"limbs{strassen=1}", "int32", unit::kInt8Tensor, 8.75},
                                         {"residues{strassen=0}", "int64", unit::kInt8Tensor, 18},
                                         {"tensor", "bfloat16", unit::kFloat16Tensor, 1},
                                         {"tensor", "float64", unit::kFloat64Tensor, 1}}) {
    INFO(std::string(row.variant), " ", std::string(row.dtype));
    const Limit limit = limit_for(row.variant, {{"dtype", row.dtype}}, probe_with({{row.unit, 100}}));
    CHECK(limit.demand.unit == row.unit);
    CHECK(limit.is_arithmetic());
    CHECK(limit.time_us() == Approx(row.products * 0x1p36 / 100e6));
  }
}

TEST_CASE("the CPU's methods have their units too") {
  const DeviceInfo cpu{"CPU", "avx2", 2};
  const cache::Probe probe = probe_with({});
  CHECK(limit_for("cpu{double_fma=0,int16=0,avx512=0}", {{"dtype", "int64"}}, probe, cpu).demand.unit == unit::kInt64);
  CHECK(limit_for("cpu{double_fma=1,avx512=0}", {{"dtype", "int64"}}, probe, cpu).demand.unit == unit::kFloat64);
  CHECK(limit_for("cpu{avx512=0}", {{"dtype", "float32"}}, probe, cpu).demand.unit == unit::kFloat32);
}

TEST_CASE("a thin product is bound by the best bandwidth that was measured") {
  const Limit limit =
      limit_for("thin", {{"dtype", "int32"}, {"shape", "3000x1x3000"}}, probe_with({{unit::kInt32, 16}}));
  CHECK(limit.demand.unit == unit::kInt32);
  CHECK(!limit.is_arithmetic());
  CHECK(limit.time_us() == Approx(4.0 * 3000 * 3002 / 3000e3));
}

TEST_CASE("doubles are bound by the faster of their two units, and a unit that was not probed bounds nothing") {
  const cache::Probe probe = probe_with({{unit::kFloat64, 2}, {unit::kFloat64Tensor, 1}});
  CHECK(limit_for("tensor", {{"dtype", "float64"}}, probe).demand.unit == unit::kFloat64);
  CHECK(!limit_for("limbs", {{"dtype", "int32"}}, probe).arithmetic_us);
}

template <ChainStep kStep>
u64 after_steps(int steps) {
  kernels::Chains<kStep, u64, 1> chain(7);
  for (int step = 0; step < steps; ++step) chain.advance();
  u64 sum = 0;
  chain.add_to(sum);
  return sum;
}

TEST_CASE("a chain computes what its name says") {
  const u64 factor = kernels::scramble(7);
  const u64 term = kernels::scramble(8);
  const u64 start = kernels::scramble(9);
  CHECK(after_steps<ChainStep::add>(5) == 13 * start);
  CHECK(after_steps<ChainStep::multiply_add>(2) == (start * factor + term) * factor + term);
  CHECK(after_steps<ChainStep::multiply_add_32>(1) == start * (factor & 0xFFFFFFFF) + term);
  CHECK(after_steps<ChainStep::wide_multiply_add>(1) == start + (start >> 32) * (factor & 0xFFFFFFFF));
  CHECK(after_steps<ChainStep::high_half>(1) == static_cast<u64>(Uint128{start} * factor >> 64));
}

}  // namespace
}  // namespace tuned::internal::probing
