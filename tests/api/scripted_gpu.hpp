#pragma once

#include <cstring>
#include <list>
#include <string>
#include <vector>

#include "cpu/cpu.hpp"
#include "kernel_templates/matmul/promise_scan.cuh"

namespace api_test {

/// Passes for a GPU, in host memory, and can lack room or be capturing. It records launches, and carries out only those
/// of the promise kernel.
class ScriptedGpu final : public tuned::internal::Device, tuned::internal::KernelLoader {
 public:
  using Stream = tuned::internal::Stream;
  using KernelHandle = tuned::internal::KernelHandle;
  using KernelSource = tuned::internal::KernelSource;

  bool full = false;
  bool capturing = false;
  int allocations = 0;
  std::vector<Stream> synchronized;
  std::vector<std::string> launched;

  [[nodiscard]] const tuned::internal::DeviceInfo& info() const override { return info_; }
  [[nodiscard]] uint64_t id() const override { return id_; }
  KernelLoader* kernels() override { return this; }
  std::byte* allocate(int64_t bytes) override {
    if (full) return nullptr;
    ++allocations;
    return host_.allocate(bytes);
  }
  void free(std::byte* memory) noexcept override {
    --allocations;
    host_.free(memory);
  }
  std::byte* borrow(int64_t bytes, Stream) override { return host_.allocate(bytes); }
  void give_back(std::byte* memory, Stream) noexcept override { host_.free(memory); }
  void trim() override {}
  int64_t free_bytes() override { return int64_t{1} << 30; }
  void upload(void* to, const void* from, int64_t bytes, Stream) override { host_.upload(to, from, bytes, nullptr); }
  void download(void* to, const void* from, int64_t bytes, Stream) override {
    host_.download(to, from, bytes, nullptr);
  }
  void fill(void* to, std::byte value, int64_t bytes, Stream) override { host_.fill(to, value, bytes, nullptr); }
  void synchronize(Stream stream) override { synchronized.push_back(stream); }
  bool is_capturing(Stream) override { return capturing; }
  std::unique_ptr<tuned::internal::SideStream> open_side_stream() override { return host_.open_side_stream(); }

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

  static uint64_t new_id() {
    static uint64_t last = 0;
    return ++last;
  }

  uint64_t id_ = new_id();
  Device& host_ = tuned::internal::cpu::device();
  tuned::internal::DeviceInfo info_{
      .name = "a GPU", .architecture = "sm_80", .processors = 100, .shared_bytes = 99 << 10, .capability = 80};
  std::list<std::string> entries_;
};

}  // namespace api_test
