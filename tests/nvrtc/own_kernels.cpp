#include <doctest/doctest.h>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cuda/compiler.hpp"
#include "cuda/cuda.hpp"
#include "custom/source.hpp"
#include "support/process.hpp"
#include "support/runner.hpp"

namespace tuned::testing::own_kernels {
namespace {

using internal::DType;
using Parameters = std::vector<internal::custom::Parameter>;

internal::custom::Parameter of(tuned_role role, DType type) {
  return {role, type, static_cast<std::size_t>(size_bytes(type))};
}

/// The symbol of the compiled function, or else the error with the compiler's log.
std::string compiled(const std::string& function, const std::string& text, const Parameters& parameters,
                     const internal::Config& config = {{"T", 8}}) {
  try {
    internal::cuda::compiler_version();
  } catch (const Error& error) {
    skip_all_tests(error.what());
  }
  const internal::KernelSource source =
      source_of(internal::custom::Declaration{"mine", text, "", function, {}, parameters}, config);
  try {
    std::string image;
    internal::run_in_parallel(1, [&](std::size_t) { image = internal::cuda::compile(source, "sm_80"); });
    const std::string symbol = internal::cuda::symbol_of(source, image);
    CHECK((image.starts_with("\177ELF") && image.find(".text." + symbol + '\0') != std::string::npos));
    return symbol;
  } catch (const Error& error) {
    return error.what();
  }
}

void check_has(const std::string& log, std::string_view part) {
  CHECK_MESSAGE(log.find(part) != std::string::npos, log);
}

std::string source_in_example(const std::string& file) {
  const std::string text = read_file(EXAMPLES_FOLDER "/" + file);
  const std::size_t first = text.find("R\"cuda(") + 7;
  return text.substr(first, text.find(")cuda\"") - first);
}

const Parameters kPlain{of(TUNED_ROLE_OUT, DType::float32), of(TUNED_ROLE_IN, DType::int32),
                        of(TUNED_ROLE_SIZE, DType::int32)};

TEST_CASE("NVRTC compiles the examples' kernels") {
  const auto size = of(TUNED_ROLE_SIZE, DType::int32);
  CHECK(compiled("heat", source_in_example("stencil.cpp"),
                 {of(TUNED_ROLE_OUT, DType::float32), of(TUNED_ROLE_IN, DType::float32), size, size},
                 {{"kBlockX", 64}, {"kBlockY", 2}, {"kRows", 4}}) == "_Z4heatPfPKfii");
  CHECK(compiled(
            "add_up", source_in_example("reduction.cpp"),
            {of(TUNED_ROLE_IN_OUT, DType::uint64), of(TUNED_ROLE_IN, DType::uint32), of(TUNED_ROLE_SIZE, DType::int64)},
            {{"kThreads", 256}, {"kItems", 4}}) == "add_up");
}

TEST_CASE("a user's function may be a template in a namespace, take vectors and structs, and follow any macro") {
  CHECK(compiled("a::f<T>", "namespace a { template <int N> __global__ void f(float4*, const void*, unsigned) {} }",
                 kPlain) == "_ZN1a1fILi8EEEvP6float4PKvj");
  CHECK(compiled("f",
                 "#define count 1\n#define At\nstruct S { int a[3]; };\nextern \"C\" __global__ void f(S*, const "
                 "__grid_constant__ S s) {} // \\",
                 {{TUNED_ROLE_OUT, {}, 12}, {TUNED_ROLE_VALUE, {}, 12}}) == "f");
}

TEST_CASE("a compiler's log has the line numbers of the user's source") {
  check_has(compiled("f", "\n__global__ void f(float*, const int*, int) {\n  oops;\n}", kPlain), "mine.cu(3): error");
}

TEST_CASE("a function that takes other parameters than were declared does not compile") {
  const auto taking = [](const std::string& list) {
    return compiled("f", "__global__ void f(" + list + ") {}", kPlain);
  };
  check_has(taking("float*, const int*"), "f is declared with 3 parameters");
  check_has(taking("float*, const int*, int, int"), "f is declared with 3 parameters");
  check_has(taking("float*, const int*, long long"), "parameter 2 of f is declared as a value of int32");
  check_has(taking("float*, const int*, float"), "parameter 2 of f is declared as a value of int32");
  check_has(taking("double*, const int*, int"), "parameter 0 of f is declared as a pointer to float32");
  check_has(taking("long long, const int*, int"), "parameter 0 of f is declared as a pointer to float32");
  check_has(taking("float*, int* __restrict__, int"), "parameter 1 of f is declared as a pointer to const int32");
  check_has(compiled("g", "__global__ void f(float*, const int*, int) {}", kPlain), "\"g\" is undefined");
  check_has(compiled("f", "__device__ void f(float*, const int*, int) {}", kPlain), "__global__");
}

}  // namespace
}  // namespace tuned::testing::own_kernels
