// What a warm call of one kernel costs the host, beside the launch of an empty kernel.
#include <chrono>
#include <cstdio>
#include <tuned/tuned.hpp>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cuda/cuda.hpp"
#include "cuda/driver.hpp"
#include "search/statistics.hpp"

namespace tuned::internal::benchmark {
namespace {

constexpr int kLaps = 201;
/// Few enough that the driver's queue never fills, which would time the GPU.
constexpr int kCallsInALap = 100;
constexpr int64_t kSide = 16;
constexpr double kTarget = 1.3;

template <class Call>
[[gnu::noinline]] double lap_us(Device& device, Stream stream, const Call& call) {
  device.synchronize(stream);
  const auto start = std::chrono::steady_clock::now();
  for (int count = 0; count < kCallsInALap; ++count) call();
  return std::chrono::duration<double, std::micro>(std::chrono::steady_clock::now() - start).count() / kCallsInALap;
}

CUfunction load_empty_kernel(KernelLoader& loader) {
  const KernelSource source{"empty", R"(extern "C" __global__ void empty() {})"};
  std::string image;
  run_in_parallel(1, [&](std::size_t /*job*/) { image = loader.compile(source); });
  return static_cast<CUfunction>(loader.load(source, image));
}

void compare(Device& device, std::string_view stream_name, Stream stream) {
  const Runtime runtime({.database = ":memory:", .mode = Mode::lookup});
  Buffer<int32_t> memory(0, 3 * kSide * kSide);
  const auto square = [&](int index) { return row_major(memory.data() + index * kSide * kSide, kSide, kSide); };
  const auto multiply = [&] { runtime.matmul(square(0), square(1), square(2), {.stream = stream}); };

  CUfunction empty = load_empty_kernel(*device.kernels());
  const CUlaunchConfig config{1, 1, 1, 32, 1, 1, 0, static_cast<CUstream>(stream), nullptr, 0};
  const auto launch = [&, function = cuda::driver().launch] { function(&config, empty, nullptr, nullptr); };
  cuda::check(cuda::driver().launch(&config, empty, nullptr, nullptr), "launch the empty kernel");
  multiply();

  std::vector<double> ours_us;
  std::vector<double> empty_us;
  for (int lap = 0; lap < kLaps; ++lap) {
    ours_us.push_back(lap_us(device, stream, multiply));
    empty_us.push_back(lap_us(device, stream, launch));
  }
  const double ratio = search::median(ours_us) / search::median(empty_us);
  std::puts(fmt::format("{}, {}: a call {:.2f} us, an empty launch {:.2f} us: {:.2f}x (target {}: {}); {}",
                        device.info().name, stream_name, search::median(ours_us), search::median(empty_us), ratio,
                        kTarget, ratio <= kTarget ? "met" : "MISSED",
                        runtime.explain(square(0), square(1), square(2)).variant)
                .c_str());
}

}  // namespace
}  // namespace tuned::internal::benchmark

int main() {
  using namespace tuned::internal;
  try {
    const cuda::GpuScope scope(0);
    benchmark::compare(scope.device(), "the default stream", nullptr);
    benchmark::compare(scope.device(), "a stream of its own", scope.device().open_side_stream()->stream());
    return 0;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "%s\n", error.what());
    return 1;
  }
}
