#pragma once

#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "kernel_templates/matmul/promise_scan.cuh"
#include "support/host_memory_gpu.hpp"

namespace api_test {

/// Passes for a GPU, in host memory, and can lack room or be capturing. It records launches, and carries out only those
/// of the promise kernel.
class ScriptedGpu final : public tuned::testing::HostMemoryGpu, tuned::internal::KernelLoader {
 public:
  using KernelHandle = tuned::internal::KernelHandle;
  using KernelSource = tuned::internal::KernelSource;

  bool full = false;
  int64_t free_memory_bytes = int64_t{1} << 30;
  bool capturing = false;
  int allocations = 0;
  std::vector<Stream> synchronized;
  std::vector<std::string> launched;
  std::vector<std::shared_ptr<void>> kept_for_graph;

  [[nodiscard]] const tuned::internal::DeviceInfo& info() const override { return info_; }
  KernelLoader* kernels() override { return this; }
  std::byte* allocate(int64_t bytes) override {
    if (full) return nullptr;
    ++allocations;
    return HostMemoryGpu::allocate(bytes);
  }
  void free(std::byte* memory) noexcept override {
    --allocations;
    HostMemoryGpu::free(memory);
  }
  std::byte* borrow(int64_t bytes, Stream) override { return HostMemoryGpu::allocate(bytes); }
  void give_back(std::byte* memory, Stream) noexcept override { HostMemoryGpu::free(memory); }
  int64_t free_bytes() override { return free_memory_bytes; }
  void synchronize(Stream stream) override { synchronized.push_back(stream); }
  void keep_for_graph(Stream, const std::shared_ptr<void>& kept) override { kept_for_graph.push_back(kept); }
  bool is_capturing(Stream) override { return capturing; }

 private:
  [[nodiscard]] std::string target() const override { return info_.architecture; }
  std::string compile(const KernelSource& source) override { return source.entry; }
  KernelHandle load(const KernelSource& source, const std::string&) override {
    return &entries_.emplace_back(source.entry);
  }

  void launch(KernelHandle kernel, const tuned::internal::Launch& launch, Stream) override {
    if (launched.emplace_back(*static_cast<std::string*>(kernel)) != "tuned_promise") return;
    tuned::kernels::PromiseScan scan{};
    std::memcpy(&scan, launch.arguments.data(), sizeof scan);
    const int64_t threads = launch.blocks * launch.threads;
    for (int64_t thread = 0; thread < threads; ++thread) scan.findings[thread] = scan.first_broken(thread, threads);
  }

  tuned::internal::DeviceInfo info_{
      .name = "a GPU", .architecture = "sm_80", .processors = 100, .shared_bytes = 99 << 10, .capability = 80};
  std::list<std::string> entries_;
};

}  // namespace api_test
