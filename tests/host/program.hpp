// A program that hosts the library. Each runs in a child of the test's process, which itself never uses the library.
#pragma once

#include <functional>
#include <source_location>
#include <string>
#include <tuned/tuned.hpp>

#include "host/stand_in/script.hpp"

namespace tuned::host {

/// Runs `body` in a forked child, which then calls exit(). Empty if that succeeded, and else how it ended.
std::string fault_of_child(const std::function<void()>& body);
/// For a child, where the test framework does not count: it ends with a message unless the condition holds.
void expect(bool holds, const std::string& detail = "", std::source_location where = std::source_location::current());
void expect_error(ErrorCode code, std::string_view text, const std::function<void()>& work,
                  std::source_location where = std::source_location::current());

/// Loads a stand-in, which from then on answers to the real library's name.
stand_in::Script& load_stand_in(const char* file);

/// Multiplies squares of int32 in host memory, and checks the result.
Origin multiply_on_cpu(const Runtime& runtime, int64_t side);

/// Operands of int32 on GPU 0.
class GpuOperands {
 public:
  void multiply(const Runtime& runtime, int64_t m = 32, int64_t n = 32, int64_t k = 32);

 private:
  static constexpr std::size_t kElements = std::size_t{1} << 22;

  Buffer<int32_t> input_{0, kElements};
  Buffer<int32_t> output_{0, kElements};
};

/// What this process asks of operator new.
struct Heap {
  std::atomic<int64_t> allocations{0};
  std::atomic<int64_t> blocks_held{0};
  std::atomic<int64_t> failing_allocation{-1};
};
Heap& heap();

}  // namespace tuned::host
