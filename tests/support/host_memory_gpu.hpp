#pragma once

#include <atomic>
#include <utility>

#include "cpu/cpu.hpp"

namespace tuned::testing {

/// The base of every device that passes for a GPU: its memory is the host's, and work is done as soon as it is queued.
/// Each has a new id, and so is as good as another process.
class HostMemoryGpu : public internal::Device {
 public:
  using Stream = internal::Stream;

  [[nodiscard]] uint64_t id() const override { return id_; }

  std::byte* allocate(int64_t bytes) override { return host_.allocate(bytes); }
  void free(std::byte* memory) noexcept override { host_.free(memory); }
  std::byte* borrow(int64_t bytes, Stream) override { return allocate(bytes); }
  void give_back(std::byte* memory, Stream) noexcept override { free(memory); }
  void trim() override {}

  void upload(void* to, const void* from, int64_t bytes, Stream) override { host_.upload(to, from, bytes, nullptr); }
  void download(void* to, const void* from, int64_t bytes, Stream) override { upload(to, from, bytes, nullptr); }
  void fill(void* to, std::byte value, int64_t bytes, Stream) override { host_.fill(to, value, bytes, nullptr); }

  void synchronize(Stream) override {}
  bool is_capturing(Stream) override { return false; }
  std::unique_ptr<internal::SideStream> open_side_stream() override { return host_.open_side_stream(); }
  std::unique_ptr<internal::Stopwatch> make_stopwatch() override { return host_.make_stopwatch(); }

 private:
  static inline std::atomic<uint64_t> last_id_{0};

  uint64_t id_ = ++last_id_;
  Device& host_ = internal::cpu::device();
};

/// One that has a description, and no kernels.
class DescribedGpu final : public HostMemoryGpu {
 public:
  explicit DescribedGpu(internal::DeviceInfo info) : info_(std::move(info)) {}

  [[nodiscard]] const internal::DeviceInfo& info() const override { return info_; }
  internal::KernelLoader* kernels() override { return nullptr; }
  int64_t free_bytes() override { return 0; }

 private:
  internal::DeviceInfo info_;
};

}  // namespace tuned::testing
