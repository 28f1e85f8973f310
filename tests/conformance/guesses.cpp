// What the cost models make of GPUs that cannot be run here.
#include <doctest/doctest.h>

#include <algorithm>
#include <set>

#include "core/demand.hpp"
#include "core/tensor_rates.hpp"
#include "matmul/operation.hpp"
#include "search/space.hpp"
#include "store/records.hpp"
#include "store/store.hpp"
#include "support/files.hpp"
#include "support/generations.hpp"
#include "support/host_memory_gpu.hpp"

namespace tuned::testing {
namespace {

using internal::DeviceInfo;

DeviceInfo gpu_of(int capability) { return *std::ranges::find(gpu_generations(), capability, &DeviceInfo::capability); }

const DeviceInfo kB300{"B300", "sm_103", 160, 227 << 10, 103, 126 << 20, 2.0, 7700, 64};
const DeviceInfo kAda{"RTX 4090", "sm_89", 128, 99 << 10, 89, 72 << 20, 2.52, 1008, 64};
const DeviceInfo kUnknown{"A later GPU", "sm_140", 200, 227 << 10, 140, 126 << 20, 2.0, 12000, 2};

internal::Problem large_square(const char* dtype) {
  return internal::matmul::operation().parse({{"dtype", dtype}, {"shape", "4096x4096x4096"}});
}

std::string guess(const char* dtype, const DeviceInfo& device) {
  return std::string(rank_guesses(large_square(dtype), device).at(0).variant.strategy->name());
}

bool background_tries_vendor(const char* dtype, const DeviceInfo& device) {
  const internal::search::Task task{large_square(dtype), device, internal::search::kBackgroundEffort};
  const internal::search::Space space(task);
  return std::ranges::any_of(space.ranked(), [](const auto& each) { return each.variant.strategy->needs_vendor(); });
}

TEST_CASE("guesses: large products go to the tensor cores where those are fast") {
  for (const DeviceInfo& device : {gpu_of(80), kAda, gpu_of(90), gpu_of(100), gpu_of(120)}) {
    CAPTURE(device.name);
    CHECK((guess("int32", device) == "limbs" || guess("int32", device) == "one_pass"));
    CHECK(guess("int64", device) == "residues");
  }
  CHECK(std::set<std::string>{"limbs", "one_pass", "residues"}.contains(guess("int32", kUnknown)));
  CHECK(guess("int64", kUnknown) == "residues");
  CHECK(guess("int32", gpu_of(75)) == "native");
  CHECK(guess("int32", kB300) == "native");
}

TEST_CASE("guesses: blocks share their loads once a product is long enough to reach the power limit") {
  for (const auto& [shape, cluster_n] : {std::pair{"4096x4096x4096", 1}, {"16384x16384x16384", 2}}) {
    const auto problem = internal::matmul::operation().parse({{"dtype", "int32"}, {"shape", shape}});
    const internal::Config config = rank_guesses(problem, gpu_of(90)).at(0).variant.config;
    CHECK(config["tile_m"] == 128);
    CHECK(config["cluster_n"] == cluster_n);
  }
}

TEST_CASE("guesses: a search tries the vendor's mainloop where ours cannot reach the tensor cores' rate") {
  for (const char* dtype : {"int32", "int64"}) {
    CAPTURE(dtype);
    for (const DeviceInfo& device : {gpu_of(75), gpu_of(100), kUnknown}) CHECK(background_tries_vendor(dtype, device));
    CHECK_FALSE(background_tries_vendor(dtype, gpu_of(90)));
  }
}

DeviceInfo after_probe(const DeviceInfo& device, double int8_tera_per_s) {
  const TemporaryFolder folder;
  cache::Database(folder / "probed.db", cache::Database::Access::writable)
      .add_probe({device_key(device),
                  1,
                  {{std::string(internal::unit::kInt8Tensor), std::string(internal::kThroughput), int8_tera_per_s}}});
  internal::Store store({.database = ":memory:", .shipped = {folder / "probed.db"}}, internal::steady_seconds);
  return store.probed_info(DescribedGpu(device));
}

TEST_CASE("guesses: a stored probe overrides the table of rates") {
  CHECK(guess("int32", after_probe(kB300, 600)) != "native");
  CHECK(guess("int32", after_probe(gpu_of(100), 40)) == "native");
  CHECK(guess("int32", after_probe(gpu_of(90), 40)) == "native");
  CHECK(tensor_rates(after_probe(gpu_of(90), 900)).int8 == tensor_rates(gpu_of(90)).int8);
}

}  // namespace
}  // namespace tuned::testing
