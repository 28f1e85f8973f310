#include <cstring>

#include "cpu/host.hpp"
#include "cpu/parallel_for.hpp"
#include "probe/loop.hpp"

namespace tuned::internal::probing {
namespace {

using kernels::u64;

/// Of each chain, in a round.
constexpr int kSteps = 8;
/// A thread takes this much of each array at a time.
constexpr int64_t kPartBytes = 1 << 20;
/// Where threads leave their results, a cache line or more apart.
constexpr int64_t kResultBytes = 128;

template <class T, int kBytes>
struct Lanes {
  using Vector [[gnu::vector_size(kBytes)]] = T;
};

/// One thread's share of a loop.
using Job = void (*)(const ProbeArguments&, int64_t index);

// A job is written once, and gets its instructions from the entry point that it is inlined into.
struct Portable {
  static constexpr int kVectorBytes = 16;
  template <Job kJob>
  [[gnu::flatten]] static void enter(const ProbeArguments& arguments, int64_t index) {
    kJob(arguments, index);
  }
};

#ifdef __x86_64__
struct Avx2 {
  static constexpr int kVectorBytes = 32;
  template <Job kJob>
  [[gnu::flatten, gnu::target("avx2,fma")]] static void enter(const ProbeArguments& arguments, int64_t index) {
    kJob(arguments, index);
  }
};
#endif

template <ChainStep kStep, class T, int kChains, class Value>
void run_chains(const ProbeArguments& arguments, int64_t index) {
  kernels::Chains<kStep, T, kChains, Value> chains(arguments.seed);
  for (int64_t round = arguments.rounds; round != 0; --round) {
#pragma GCC unroll 8
    for (int step = 0; step < kSteps; ++step) chains.advance();
  }
  Value sum{};
  chains.add_to(sum);
  std::memcpy(arguments.memory + index * kResultBytes, &sum, sizeof sum);
}

template <class Vector, int kReads, bool kWrites>
void run_stream(const ProbeArguments& arguments, int64_t index) {
  auto* const own = reinterpret_cast<Vector*>(arguments.memory + index * kPartBytes);
  const int64_t length = arguments.bytes / int64_t{sizeof(Vector)};
  const Vector term = Vector{} + arguments.seed;
  Vector sum{};
#pragma GCC unroll 4
  for (int64_t at = 0; at < kPartBytes / int64_t{sizeof(Vector)}; ++at) {
    Vector value = term;
    if constexpr (kReads > 0) value += own[at];
    if constexpr (kReads > 1) value += own[length + at];
    if constexpr (kWrites) own[2 * length + at] = value;
    sum ^= value;
  }
  if constexpr (!kWrites) own[2 * length] = sum;
}

/// Runs `jobs` of them, or that many for each round.
Plan plan_of(Job job, int threads, int64_t jobs, bool for_each_round = false) {
  Plan plan;
  plan.steps.emplace_back([=](const Bindings& bindings) {
    const auto& arguments = bindings.as<ProbeArguments>();
    for (int64_t round = for_each_round ? arguments.rounds : 1; round != 0; --round) {
      cpu::parallel_for(jobs, threads, [&](int64_t index, int /*seat*/) { job(arguments, index); });
    }
  });
  return plan;
}

template <DType kType>
using Element = kernels::Select<
    is_integer(kType),
    kernels::Select<kType == DType::uint16, kernels::u16, kernels::Select<kType == DType::uint32, kernels::u32, u64>>,
    kernels::Select<kType == DType::float32, float, double>>;

template <class Target, int kIndex>
void add_chains(int threads, std::vector<Loop>& loops) {
  constexpr Arithmetic kOwn = kArithmetic[kIndex];
  using T = Element<kOwn.type>;
  // Neither AVX2 nor NEON multiplies 64-bit lanes.
  constexpr bool kScalar = kOwn.type == DType::uint64 && kOwn.step != ChainStep::add;
  using Value = kernels::Select<kScalar, T, typename Lanes<T, Target::kVectorBytes>::Vector>;
  constexpr int kLanes = kScalar ? 1 : Target::kVectorBytes / size_bytes(kOwn.type);
  // As many as fit 16 registers; a chain of integer sums takes two.
  constexpr int kChains = kScalar ? 10 : is_integer(kOwn.type) && kOwn.step == ChainStep::add ? 6 : 12;

  const std::string subject(kOwn.subject);
  loops.push_back({subject, kThroughput, static_cast<double>(threads * kChains * kLanes * kSteps),
                   plan_of(Target::template enter<run_chains<kOwn.step, T, kChains, Value>>, threads, threads)});
  loops.push_back(
      {subject, kLatencyNs, kSteps, plan_of(Target::template enter<run_chains<kOwn.step, T, 1, Value>>, 1, 1)});
}

template <class Target>
std::vector<Loop> loops_for(int threads, int64_t array_bytes) {
  std::vector<Loop> loops;
  kernels::unroll<kArithmetic.size()>([&](auto index) { add_chains<Target, decltype(index)::value>(threads, loops); });
  kernels::unroll<kTraffic.size()>([&](auto index) {
    constexpr Traffic kOwn = kTraffic[decltype(index)::value];
    using Vector = typename Lanes<u64, Target::kVectorBytes>::Vector;
    const Job job = Target::template enter<run_stream<Vector, kOwn.reads, kOwn.writes>>;
    loops.push_back({std::string(kOwn.subject), kBandwidth, kOwn.bytes(array_bytes),
                     plan_of(job, threads, array_bytes / kPartBytes, true)});
  });
  // No counter of cycles is portable, but every processor adds two registers in one.
  loops.push_back({std::string(kClock), kFrequency, kSteps,
                   plan_of(Portable::enter<run_chains<ChainStep::add, u64, 1, u64>>, 1, 1)});
  return loops;
}

}  // namespace

std::vector<Loop> cpu_loops(const DeviceInfo& device, int64_t array_bytes) {
#ifdef __x86_64__
  if (device.architecture == cpu::kAvx2) return loops_for<Avx2>(device.processors, array_bytes);
#endif
  return loops_for<Portable>(device.processors, array_bytes);
}

}  // namespace tuned::internal::probing
