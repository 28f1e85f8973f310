// A kernel of your own: heat spreading over a plate, checked against a reference on the CPU.
#include <algorithm>
#include <cmath>
#include <tuned/kernel.hpp>

#include "example.hpp"

namespace {

using tuned::Config, tuned::In, tuned::Out, tuned::Size;

/// Each thread walks down kRows rows, and keeps two of its five values for the next. The edges stay as they are.
constexpr const char* kSource = R"cuda(
__global__ void heat(float* __restrict__ next, const float* __restrict__ now, int width, int height) {
  const int x = blockIdx.x * kBlockX + threadIdx.x;
  const int top = (blockIdx.y * kBlockY + threadIdx.y) * kRows;
  if (x >= width || top >= height) return;
  long long at = (long long)top * width + x;
  float above = top > 0 ? now[at - width] : 0, here = now[at];
#pragma unroll
  for (int y = top; y < top + kRows; ++y, at += width) {
    if (y >= height) return;
    const float below = y + 1 < height ? now[at + width] : 0;
    const bool is_edge = x == 0 || y == 0 || x == width - 1 || y == height - 1;
    next[at] = is_edge ? here : 0.2f * (here + above + below + now[at - 1] + now[at + 1]);
    above = here;
    here = below;
  }
})cuda";

void heat_on_cpu(float* next, const float* now, int width, int height) {
  std::copy_n(now, width * height, next);
  for (int y = 1; y < height - 1; ++y) {
    for (int at = y * width + 1; at < (y + 1) * width - 1; ++at) {
      next[at] = 0.2F * (now[at] + now[at - width] + now[at + width] + now[at - 1] + now[at + 1]);
    }
  }
}

void stencil(int gpu) {
  const tuned::Kernel<Out<float>, In<float>, Size<int>, Size<int>> heat({
      .name = "heat",
      .source = kSource,
      .tunables = {{"kBlockX", {32, 64, 128, 256}}, {"kBlockY", {1, 2, 4, 8}}, {"kRows", {1, 2, 4, 8, 16}}},
      .allows = [](const Config& c) { return c["kBlockX"] * c["kBlockY"] <= 512; },
      .geometry = [](const Config& c) -> tuned::Geometry {
        return {{c.blocks(0, c["kBlockX"]), c.blocks(1, c["kBlockY"] * c["kRows"])}, {c["kBlockX"], c["kBlockY"]}};
      },
      .reference = heat_on_cpu,
  });

  constexpr int kWidth = 2000;
  constexpr int kHeight = 1501;
  const auto start = random_values<unsigned char>(kWidth * kHeight, 1);
  std::vector<float> plate(start.begin(), start.end());
  std::vector<float> spare(plate.size());
  tuned::Buffer<float> now(gpu, plate);
  tuned::Buffer<float> next(gpu, plate.size());
  for (int step = 0; step < 10; ++step) {
    heat(next, now, kWidth, kHeight);
    std::swap(now, next);
    heat_on_cpu(spare.data(), plate.data(), kWidth, kHeight);
    std::swap(plate, spare);
  }

  const auto is_close = [](float a, float b) { return std::abs(a - b) < 1e-3F; };
  confirm(std::ranges::equal(now.download(), plate, is_close), "ten steps on the GPU agree with the CPU");
  show(heat.explain(next, now, kWidth, kHeight));
}

}  // namespace

int main() { return run_gpu_example(stencil); }
