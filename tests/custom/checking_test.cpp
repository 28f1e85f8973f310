#include <array>

#include "program.hpp"

namespace tuned::custom_test {
namespace {

TEST_CASE_FIXTURE(Program, "copies overlap and are aligned as the caller's buffers are") {
  std::vector<int> memory(kCount + 2, 1);
  gpu.kernel = [&](const Run& run) {
    CHECK(run.argument<int*>(0) + 1 == run.argument<const int*>(1));
    CHECK(run.argument<std::uintptr_t>(0) % 256 == reinterpret_cast<std::uintptr_t>(&memory[1]) % 256);
    return run_axpy(run);
  };
  declaration.reference = axpy_on_host;
  const Axpy axpy(declaration);
  axpy({&memory[1], kCount}, {&memory[2], kCount}, 1, kCount, here);
  CHECK(gpu.timings > 0);
  CHECK(std::accumulate(memory.begin(), memory.end(), 0) == 2 * kCount + 2);
}

TEST_CASE_FIXTURE(Program, "a config that is wrong, strays, or does not build or launch cannot win") {
  std::function<void(int* y, const int* x)> fault = [](int*, const int*) {};
  SUBCASE("one bit") {
    fault = [](int* y, const int*) { y[kCount - 1] ^= 1; };
  }
  SUBCASE("before the buffer") {
    fault = [](int* y, const int*) { y[-1] = 0; };
  }
  SUBCASE("one guard copied to another") {
    fault = [](int* y, const int* x) { y[kCount] = x[kCount]; };
  }
  SUBCASE("an input") {
    fault = [](int*, const int* x) { const_cast<int*>(x)[kCount - 1] = 0; };
  }
  SUBCASE("a refused launch") {
    fault = [](int*, const int*) { throw Error(ErrorCode::unsupported, "no registers"); };
  }
  SUBCASE("no code") { gpu.compiler.refuses = "kItems = 4"; }
  gpu.kernel = [&](const Run& run) {
    const double time_us = run_axpy(run);
    if (is_fastest(run)) fault(run.argument<int*>(0), run.argument<const int*>(1));
    return time_us;
  };
  CHECK(run().variant == kSecond);
}

TEST_CASE_FIXTURE(Program, "a reference overrules the default config") {
  declaration.tunables = {{"kThreads", {128, 64}}, {"kItems", {4}}};
  declaration.reference = axpy_on_host;
  gpu.kernel = [](const Run& run) { return is_fastest(run) ? 1 : run_axpy(run); };
  CHECK(run().variant == "kernel{kThreads=64,kItems=4}");
  gpu.kernel = time_of;
  CHECK(contains(refusal([&] { run(10); }), "in argument 0, element 0 is 5, not 8"));
  CHECK(gpu.callers_launches == 1);
}

TEST_CASE_FIXTURE(Program, "floats have a tolerance, which excuses no NaN, infinity or unwritten element") {
  auto filling = declare<Fill::Declaration>();
  CHECK(accepts({1, 0, NAN, INFINITY}, {1.00005F, 1e-6F, -NAN, INFINITY}, filling));
  CHECK(!accepts({1, 1}, {1, 1.001F}, filling));
  CHECK(!accepts({1, 1}, {1, NAN}, filling));
  CHECK(!accepts({1, INFINITY}, {1, 1}, filling));
  CHECK(!accepts({1, 0}, {1}, filling));
  filling.tolerance = 0.01;
  CHECK(accepts({1, 1}, {1, 1.001F}, filling));
  filling.tolerance = 0;
  CHECK(!accepts({1, 1}, {1, 1.0000002F}, filling));
  filling.absolute_tolerance = 0.5;
  CHECK(accepts({1, 1}, {1, 1.25F}, filling));
}

TEST_CASE_FIXTURE(Program, "an unchecked buffer may differ between configs, and a struct is passed as it is") {
  using Pair = std::array<double, 2>;
  using Noting = Kernel<Out<Pair>, Unchecked<int>, Pair, Size<int>>;
  gpu.kernel = [](const Run& run) {
    *run.argument<Pair*>(0) = run.argument<Pair>(2);
    *run.argument<int*>(1) = run["kItems"];
    return time_of(run);
  };
  Pair out{};
  int note = 0;
  Noting(declare<Noting::Declaration>())({&out, 1}, {&note, 1}, {1.5, 2.5}, 1, here);
  CHECK((out == Pair{1.5, 2.5} && note == 4));
}

TEST_CASE_FIXTURE(Program, "a buffer that is too short for the default config is an error") {
  Buffer<int> y(0, std::vector<int>(kCount));
  const Axpy axpy(declaration);
  CHECK(contains(refusal([&] { axpy({y.data(), 50}, {y.data(), 50}, 1, kCount, here); }), "wrote past the end of"));
  CHECK(gpu.callers_launches == 0);
}

TEST_CASE_FIXTURE(Program, "a default config that writes to an input is an error, with the caller's buffers unharmed") {
  gpu.kernel = [](const Run& run) {
    run.argument<int*>(1)[3] = -1;
    return run_axpy(run);
  };
  CHECK(refusal([&] { run(); }) == "the default config of axpy wrote to argument 1, which is declared as an input");
  CHECK(gpu.callers_launches == 0);
}

TEST_CASE_FIXTURE(Program, "a plain kernel is the reference, with a thread for each point or a geometry of its own") {
  declaration.tunables = {{"kThreads", {128, 64}}, {"kItems", {4}}};
  declaration.reference_function = "plain";
  int64_t blocks = 8;
  SUBCASE("by default") {}
  SUBCASE("its own") {
    blocks = 3;
    declaration.reference_geometry = [](const Config&) { return Geometry{{3}, {128}}; };
  }
  int references = 0;
  gpu.kernel = [&](const Run& run) {
    if (run.entry != "plain") return is_fastest(run) ? 1 : run_axpy(run);
    CHECK((run.launch.blocks == blocks && run.launch.threads == 128));
    ++references;
    return run_axpy(run);
  };
  CHECK(run(1000).variant == "kernel{kThreads=64,kItems=4}");
  CHECK(references == 2);  // on varied data too, since the default config is wrong
}

TEST_CASE_FIXTURE(Program, "a comparison of the user's judges partial sums") {
  using Summing = Kernel<InOut<float>, In<float>, Size<int>>;
  auto summing = declare<Summing::Declaration>();
  summing.compare = [](const Summing::HostArguments& actual, const Summing::HostArguments& expected) {
    CHECK(std::get<1>(actual)[2] == 3);
    return std::reduce(std::get<0>(actual), std::get<0>(actual) + 4) == std::get<0>(expected)[0];
  };
  gpu.kernel = [](const Run& run) {
    for (int index = is_fastest(run) ? 1 : 0; index < run.argument<int>(2); ++index) {
      run.argument<float*>(0)[index % run["kItems"]] += run.argument<const float*>(1)[index];
    }
    return time_of(run);
  };
  Buffer<float> sums(0, std::vector<float>(4));
  const Buffer<float> values(0, std::vector<float>{1, 2, 3, 4, 5});
  Summing{summing}(sums, values, 5, here);
  CHECK(sums.download() == std::vector<float>{9, 6, 0, 0});
  CHECK(contains(warnings, "the comparison refused its results"));
}

/// Tunes y = a x + b y on such data, while the fastest config ignores a, and gives the variant that serves it.
template <class T>
std::string tuned_on(Program& program, const std::vector<T>& x, const std::vector<T>& y, T a) {
  using Scaling = Kernel<InOut<T>, In<T>, T, Size<int>>;
  program.gpu.kernel = [](const Run& run) {
    for (int index = 0; index < run.argument<int>(3); ++index) {
      T& result = run.argument<T*>(0)[index];
      result = (is_fastest(run) ? 1 : run.argument<T>(2)) * run.argument<const T*>(1)[index] + 2 * result;
    }
    return time_of(run);
  };
  const Scaling scaling(declare<typename Scaling::Declaration>());
  Buffer<T> result(0, y);
  const Buffer<T> input(0, x);
  scaling(result, input, a, x.size(), program.here);
  CHECK(input.download() == x);
  CHECK(result.download().back() == a * x.back() + 2 * y.back());
  return scaling.explain(result, input, a, x.size(), program.here).variant;
}

TEST_CASE_FIXTURE(Program, "zeros and ones among the arguments are varied, so that they hide no fault") {
  const std::vector<float> zeros(kCount);
  std::vector<float> ramp(kCount);
  std::iota(ramp.begin(), ramp.end(), 1);
  SUBCASE("floats") { CHECK(tuned_on<float>(*this, zeros, zeros, 3) == kSecond); }
  SUBCASE("one input") { CHECK(tuned_on<float>(*this, zeros, ramp, 3) == kSecond); }
  SUBCASE("a factor") { CHECK(tuned_on<float>(*this, ramp, ramp, 1) == kSecond); }
  SUBCASE("integers") { CHECK(tuned_on<int>(*this, std::vector<int>(kCount), std::vector<int>(kCount), 3) == kSecond); }
  CHECK(contains(warnings, "once the zeros, ones and constants among the arguments were varied"));
}

TEST_CASE_FIXTURE(Program, "integers that are all alike hide no wrong index, though the results differ") {
  gpu.kernel = [](const Run& run) {
    int sum = 0;
    for (int index = 0; index < run.argument<int>(3); ++index) {
      sum += run.argument<const int*>(1)[is_fastest(run) ? 0 : index];
      run.argument<int*>(0)[index] = sum;
    }
    return time_of(run);
  };
  const Axpy scan(declaration);
  Buffer<int> sums(0, std::vector<int>(kCount));
  const Buffer<int> ones(0, std::vector<int>(kCount, 1));
  scan(sums, ones, 0, kCount, here);
  CHECK(sums.download().back() == kCount);
  CHECK(scan.explain(sums, ones, 0, kCount, here).variant == kSecond);
}

TEST_CASE_FIXTURE(Program, "a symbol of zeros is varied too, and a reference need not follow what is varied") {
  using Shifting = Kernel<Out<float>, In<float>, Symbol<float>, Size<int>>;
  auto shifting = declare<Shifting::Declaration>();
  shifting.symbols = {"offsets"};
  shifting.reference = [](float* out, const float*, const float*, int) { out[0] = 3, out[1] = 4; };
  gpu.kernel = [](const Run& run) {
    const auto* offsets = static_cast<const float*>(run.argument<tuned_argument>(3).data);
    for (int index = 0; index < 2; ++index) {
      run.argument<float*>(0)[index] = run.argument<const float*>(1)[index] + (is_fastest(run) ? 0 : offsets[index]);
    }
    return time_of(run);
  };
  const Shifting shift(shifting);
  Buffer<float> out(0, 2);
  const Buffer<float> in(0, std::vector<float>{3, 4});
  const std::vector<float> offsets(2);
  shift(out, in, offsets, 2, here);
  CHECK(shift.explain(out, in, offsets, 2, here).variant == kSecond);
}

TEST_CASE_FIXTURE(Program, "a symbol of zeros is varied also where the first results are all zero") {
  using Shifting = Kernel<Out<float>, In<float>, Symbol<float>, Size<int>>;
  auto shifting = declare<Shifting::Declaration>();
  shifting.symbols = {"offsets"};
  shifting.reference = [](float* out, const float* in, const float*, int) { out[0] = in[0], out[1] = in[1]; };
  bool all_are_wrong = false;
  gpu.kernel = [&](const Run& run) {
    const auto* offsets = static_cast<const float*>(run.argument<tuned_argument>(3).data);
    for (int index = 0; index < 2; ++index) {
      const float in = run.argument<const float*>(1)[index];
      run.argument<float*>(0)[index] = (all_are_wrong ? 2 * in : in) + (is_fastest(run) ? 0 : offsets[index]);
    }
    return time_of(run);
  };
  const Shifting shift(shifting);
  Buffer<float> out(0, 2);
  const std::vector<float> zeros(2);
  const Buffer<float> in(0, zeros);
  SUBCASE("a config that ignores it") {
    shift(out, in, zeros, 2, here);
    CHECK(shift.explain(out, in, zeros, 2, here).variant == kSecond);
  }
  SUBCASE("a default that fails") {
    all_are_wrong = true;
    CHECK(contains(refusal([&] { shift(out, in, zeros, 2, here); }), "were varied"));
  }
}

TEST_CASE_FIXTURE(Program, "an integer symbol of zeros lets no config win") {
  using Shifting = Kernel<Out<int>, Symbol<int>, Size<int>>;
  auto shifting = declare<Shifting::Declaration>();
  shifting.symbols = {"offsets"};
  gpu.kernel = [](const Run& run) {
    const auto* offsets = static_cast<const int*>(run.argument<tuned_argument>(2).data);
    for (int index = 0; index < 2; ++index) run.argument<int*>(0)[index] = index + offsets[is_fastest(run) ? 0 : index];
    return time_of(run);
  };
  const Shifting shift(shifting);
  Buffer<int> out(0, 2);
  shift(out, std::vector<int>(2), 2, here);
  shift(out, std::vector<int>{5, 7}, 2, here);
  CHECK(out.download() == std::vector{5, 8});
}

TEST_CASE_FIXTURE(Program, "a varied factor counts, though bolder changes make the default config stray") {
  using Scaling = Kernel<Out<float>, In<int>, float, Size<int>>;
  gpu.kernel = [](const Run& run) {
    const int count = run.argument<int>(3);
    for (int index = 0; index < count; ++index) {
      const int at = index + (run.argument<const int*>(1)[index] == 7 ? 0 : count - index);
      run.argument<float*>(0)[at] = is_fastest(run) ? 1 : run.argument<float>(2);
    }
    return time_of(run);
  };
  const Scaling scale(declare<Scaling::Declaration>());
  Buffer<float> out(0, 16);
  const Buffer<int> sevens(0, std::vector<int>(16, 7));
  scale(out, sevens, 1.0F, 16, here);
  CHECK(scale.explain(out, sevens, 1.0F, 16, here).variant == kSecond);
}

}  // namespace
}  // namespace tuned::custom_test
