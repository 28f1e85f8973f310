// A kernel of your own that adds to its output. Tuning runs it many times, and the total still grows only once a call.
#include <cstdint>
#include <numeric>
#include <tuned/kernel.hpp>

#include "example.hpp"

namespace {

using tuned::Config, tuned::In, tuned::InOut, tuned::Size;

constexpr const char* kSource = R"cuda(
extern "C" __global__ void add_up(unsigned long long* total, const unsigned* values, long long count) {
  extern __shared__ unsigned long long sums[];
  unsigned long long sum = 0;
#pragma unroll
  for (int item = 0; item < kItems; ++item) {
    const long long at = ((long long)blockIdx.x * kItems + item) * kThreads + threadIdx.x;
    if (at < count) sum += values[at];
  }
  sums[threadIdx.x] = sum;
  for (int half = kThreads / 2; half > 0; half /= 2) {
    __syncthreads();
    if (threadIdx.x < half) sums[threadIdx.x] += sums[threadIdx.x + half];
  }
  if (threadIdx.x == 0) atomicAdd(total, sums[0]);
})cuda";

void reduction(int gpu) {
  const tuned::Kernel<InOut<std::uint64_t>, In<std::uint32_t>, Size<std::int64_t>> add_up({
      .name = "add_up",
      .source = kSource,
      .tunables = {{"kThreads", {256, 64, 128, 512, 1024}}, {"kItems", {1, 2, 4, 8, 16, 32, 64}}},
      .geometry = [](const Config& c) -> tuned::Geometry {
        return {.grid = {c.blocks(0, c["kThreads"] * c["kItems"])},
                .block = {c["kThreads"]},
                .shared_bytes = 8 * c["kThreads"]};
      },
  });

  const auto values = random_values<std::uint32_t>(30'000'001, 1);
  const tuned::Buffer<std::uint32_t> on_gpu(gpu, values);
  tuned::Buffer<std::uint64_t> total(gpu, std::vector<std::uint64_t>{1000});
  add_up(total, on_gpu, on_gpu.size());

  confirm(total.download()[0] == std::accumulate(values.begin(), values.end(), std::uint64_t{1000}),
          "the values were added exactly once");
  show(add_up.explain(total, on_gpu, on_gpu.size()));
}

}  // namespace

int main() { return run_gpu_example(reduction); }
