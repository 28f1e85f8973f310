#include <doctest/doctest.h>

#include <algorithm>
#include <cstdlib>
#include <set>

#include "base/parallel.hpp"
#include "cache/cubin_release.hpp"
#include "cuda/cuda.hpp"
#include "kernel_templates/embedded.hpp"
#include "matmul/call/auto_bits.hpp"
#include "matmul/operation.hpp"
#include "multiply/strategies.hpp"
#include "probe/loop.hpp"
#include "support/generations.hpp"
#include "support/runner.hpp"
#include "support/sampler.hpp"

namespace tuned::testing {
namespace {

using internal::DeviceInfo;
using internal::KernelSource;

/// Between them: both methods, both ways to move data, every result, and each size of element.
std::vector<KernelSource> multiply_sources(const DeviceInfo& device) {
  using namespace internal::multiply;
  const std::pair<MultiplyKind, bool> kinds[] = {
      {{DType::float16}, false},
      {{DType::int8, Result::both, 0, true}, false},
      {{DType::int64, Result::high}, false},
      {{DType::int32, Result::remainder, 31}, true},
      {kind_of(operation().parse({{"dtype", "uint64"},
                                  {"count", "1"},
                                  {"y", "row"},
                                  {"y_dtype", "int8"},
                                  {"addend", "number"},
                                  {"moduli", "column"},
                                  {"modulus_bits", "60"}})),
       false},
      {kind_of(operation().parse({{"dtype", "bool"}, {"count", "1"}, {"y", "number"}, {"addend", "row"}})), false},
      {kind_of(operation().parse({{"dtype", "float32"}, {"count", "1"}, {"y", "column"}, {"addend", "strided"}})),
       false}};
  std::vector<KernelSource> sources;
  for (const auto& [kind, double_fma] : kinds) {
    const internal::Strategy& strategy = double_fma ? double_fma_strategy() : native_strategy();
    sources.push_back(strategy.plan(make_problem(kind, 1), device, native_fallback().config, 0).value().kernels.at(0));
  }
  return sources;
}

/// The last steps that the sampled trials do not reach: bool, several moduli and wide results.
std::vector<KernelSource> job_sources(const DeviceInfo& device) {
  const std::pair<internal::Fields, const char*> jobs[] = {
      {{{"dtype", "bool"}}, "native"},
      {{{"dtype", "int64"}, {"halves", "both"}}, "native"},
      {{{"dtype", "int64"}, {"halves", "both"}}, "residues"},
      {{{"dtype", "int64"}, {"halves", "both"}}, "one_pass"},
      {{{"dtype", "int32"}, {"moduli", "col"}, {"modulus_bits", "31"}}, "native{split=2}"},
      {{{"dtype", "uint64"}, {"moduli", "batch"}, {"modulus_bits", "60"}}, "residues"},
      {{{"dtype", "uint64"}, {"moduli", "col"}, {"modulus_bits", "60"}}, "one_pass{pack=2}"}};
  const internal::Operation& matmul = internal::matmul::operation();
  std::vector<KernelSource> sources;
  for (auto [fields, forced] : jobs) {
    if (device.capability != 75 && device.capability != 90) break;  // nothing in them depends on the generation
    fields["shape"] = "256x256x256";
    const internal::Problem problem = matmul.parse(fields);
    const auto ranked = rank_variants(parse_variant(matmul, forced), problem, device);
    if (!ranked.empty())
      std::ranges::move(plan_of(ranked[0].variant, problem, device).value().kernels, std::back_inserter(sources));
  }
  return sources;
}

/// One config of each template, for each strategy that uses it on this device.
std::vector<KernelSource> sources_for(const DeviceInfo& device) {
  std::vector<KernelSource> sources = multiply_sources(device);
  std::ranges::move(job_sources(device), std::back_inserter(sources));
  // These are no strategy's, and have no config.
  for (const char* path : {"common/delay", "matmul/promise", "check/compare", "check/differences", "check/fill"}) {
    sources.push_back(internal::KernelConfig().instantiate(path));
  }
  sources.push_back(internal::matmul::width_kernel(DType::int16, 8));
  for (const Trial& trial : sample_templates(device, {.trials_in_series = 1}, test_seed())) {
    for (KernelSource& source : kernels_of(trial, device)) {
      if (std::ranges::count(sources, source) == 0) sources.push_back(std::move(source));
    }
  }
  // Of the probe: every tensor instruction, one stream, one chain, and the clock.
  for (const internal::probing::Loop& loop : internal::probing::gpu_loops(device, 1 << 27)) {
    const bool is_chain = loop.subject == internal::unit::kInt64 && loop.metric == internal::kThroughput;
    if (is_chain || loop.subject == "copy" || loop.subject == "clock" ||
        loop.subject.find("_tensor") != std::string::npos) {
      sources.push_back(loop.plan.kernels.front());
    }
  }
  return sources;
}

/// Blackwell came with CUDA 12.8.
bool compiler_knows(const DeviceInfo& device) {
  try {
    const std::string version = internal::cuda::compiler_version();
    return device.capability < 100 || std::stoi(version) > 12 || std::stoi(version.substr(3)) >= 8;
  } catch (const Error& error) {
    skip_all_tests(error.what());
  }
}

std::string fault_of(const KernelSource& source, const DeviceInfo& device) {
  try {
    return internal::cuda::compile(source, device.architecture).starts_with("\177ELF") ? "" : "it is no cubin";
  } catch (const Error& error) {
    return error.what();
  }
}

TEST_CASE("NVRTC compiles cubins that tell its major version") {
  for (const DeviceInfo& device : gpu_generations()) {
    if (!compiler_knows(device)) continue;
    const std::string version = internal::cuda::compiler_version();
    if (const char* wanted = std::getenv("TUNED_TEST_NVRTC")) REQUIRE(version == wanted);
    const KernelSource source = internal::KernelConfig().instantiate("common/delay");
    CHECK(cache::cuda_release_of(internal::cuda::compile(source, device.architecture)) == std::stoi(version));
  }
}

TEST_CASE("NVRTC compiles every kernel template for every generation where it applies") {
  std::vector<std::pair<KernelSource, DeviceInfo>> jobs;
  for (const DeviceInfo& device : gpu_generations()) {
    if (!compiler_knows(device)) continue;
    for (KernelSource& source : sources_for(device)) jobs.emplace_back(std::move(source), device);
  }
  std::vector<std::string> faults(jobs.size());
  internal::run_in_parallel(jobs.size(),
                            [&](std::size_t job) { faults[job] = fault_of(jobs[job].first, jobs[job].second); });

  std::set<std::string_view> reached;
  for (std::size_t job = 0; job < jobs.size(); ++job) {
    const KernelSource& source = jobs[job].first;
    CHECK_MESSAGE(faults[job].empty(), jobs[job].second.architecture, ":\n", source.text, faults[job]);
    for (const std::string_view text : included_templates(source)) reached.insert(text);
  }
  for (const kernels::Template& file : kernels::templates()) {
    CHECK_MESSAGE(reached.contains(file.text), "no kernel includes ", std::string(file.name));
  }
}

}  // namespace
}  // namespace tuned::testing
