#include "cuda/side_stream.hpp"

#include <algorithm>

namespace tuned::internal::cuda {
namespace {

/// More than the host takes for one launch. The delay ends by itself, so a slow host costs accuracy, never a deadlock.
constexpr double kLaunchUs = 8;
constexpr double kLongestDelayUs = 5000;

struct Destroy {
  void operator()(CUstream stream) const noexcept {
    started_driver().synchronize_stream(stream);
    started_driver().destroy_stream(stream);
  }
  void operator()(CUevent event) const noexcept { started_driver().destroy_event(event); }
};
using OwnedStream = std::unique_ptr<CUstream_st, Destroy>;
using OwnedEvent = std::unique_ptr<CUevent_st, Destroy>;

OwnedStream create_stream() {
  CUstream stream = nullptr;
  check(driver().create_stream(&stream, CU_STREAM_NON_BLOCKING), "create a stream");
  return OwnedStream(stream);
}

OwnedEvent create_event() {
  CUevent event = nullptr;
  check(driver().create_event(&event, CU_EVENT_DEFAULT), "create an event");
  return OwnedEvent(event);
}

class GpuSideStream final : public SideStream {
 public:
  explicit GpuSideStream(Gpu& gpu) : gpu_(&gpu) {}

  [[nodiscard]] Stream stream() const override {
    if (!stream_) stream_ = create_stream();
    return stream_.get();
  }

  double time_us(int64_t launches, const std::function<void()>& enqueue) override {
    auto* const timed = static_cast<CUstream>(stream());
    if (!start_) start_ = create_event();
    if (!stop_) stop_ = create_event();
    if (launches > 0) gpu_->delay(std::min(kLaunchUs * static_cast<double>(launches + 2), kLongestDelayUs), stream());
    check(driver().record_event(start_.get(), timed), "record an event");
    enqueue();
    check(driver().record_event(stop_.get(), timed), "record an event");
    gpu_->synchronize(stream());
    float time_ms = 0;
    check(driver().elapsed_time(&time_ms, start_.get(), stop_.get()), "read an event");
    return 1e3 * time_ms;
  }

 private:
  RelaxedCapture relaxed_;
  Gpu* gpu_;
  // Made at first need, since most side streams time nothing.
  mutable OwnedStream stream_;
  OwnedEvent start_;
  OwnedEvent stop_;
};

}  // namespace

std::unique_ptr<SideStream> make_side_stream(Gpu& gpu) { return std::make_unique<GpuSideStream>(gpu); }

}  // namespace tuned::internal::cuda
