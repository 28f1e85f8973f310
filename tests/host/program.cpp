#include "host/program.hpp"

#include <dlfcn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <csignal>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <vector>

namespace tuned::host {

std::string fault_of_child(const std::function<void()>& body) {
  constexpr unsigned kHangS = 300;
  std::fflush(nullptr);
  const pid_t child = fork();
  if (child == 0) {
    for (const int handled_by_doctest : {SIGINT, SIGTERM, SIGSEGV, SIGABRT}) std::signal(handled_by_doctest, SIG_DFL);
    alarm(kHangS);
    try {
      body();
    } catch (const std::exception& error) {
      expect(false, error.what());
    }
    std::exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  if (WIFSIGNALED(status)) return strsignal(WTERMSIG(status));
  return status == 0 ? "" : "status " + std::to_string(WEXITSTATUS(status));
}

void expect(bool holds, const std::string& detail, std::source_location where) {
  if (holds) return;
  std::fprintf(stderr, "%s:%u: not as expected: %s\n", where.file_name(), where.line(), detail.c_str());
  _exit(1);
}

void expect_error(ErrorCode code, std::string_view text, const std::function<void()>& work,
                  std::source_location where) {
  try {
    work();
    expect(false, "there was no error", where);
  } catch (const Error& error) {
    const std::string message = error.what();
    expect(error.code() == code && message.find(text) != std::string::npos, message, where);
  }
}

stand_in::Script& load_stand_in(const char* file) {
  void* library = dlopen((std::string(STAND_INS "/") + file).c_str(), RTLD_NOW);
  expect(library != nullptr, file);
  return *static_cast<stand_in::Script*>(dlsym(library, "script"));
}

Origin multiply_on_cpu(const Runtime& runtime, int64_t side) {
  const std::vector<int32_t> threes(side * side, 3);
  std::vector<int32_t> product(side * side);
  const auto input = row_major(threes.data(), side, side);
  const auto output = row_major(product.data(), side, side);
  runtime.matmul(input, input, output);
  expect(std::ranges::count(product, 9 * side) == side * side, "the product is wrong");
  return runtime.explain(input, input, output).origin;
}

void GpuOperands::multiply(const Runtime& runtime, int64_t m, int64_t n, int64_t k) {
  runtime.matmul(row_major(input_.data(), m, k), row_major(input_.data(), k, n), row_major(output_.data(), m, n));
}

Heap& heap() {
  static constinit Heap counts;
  return counts;
}

}  // namespace tuned::host

void* operator new(std::size_t bytes, const std::nothrow_t& /*tag*/) noexcept {
  tuned::host::Heap& heap = tuned::host::heap();
  if (heap.allocations++ == heap.failing_allocation) return nullptr;
  ++heap.blocks_held;
  return std::malloc(bytes);
}

void* operator new(std::size_t bytes) {
  if (void* memory = operator new(bytes, std::nothrow)) return memory;
  throw std::bad_alloc();
}

void operator delete(void* memory) noexcept {
  if (memory != nullptr) --tuned::host::heap().blocks_held;
  std::free(memory);
}

void operator delete(void* memory, std::size_t /*bytes*/) noexcept { operator delete(memory); }
