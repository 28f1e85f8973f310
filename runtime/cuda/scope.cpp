// Which context serves a call. The library never creates or resets one; it only retains a primary context.
#include <map>
#include <mutex>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/gpu.hpp"

namespace tuned::internal::cuda {
namespace {

/// The special streams belong to whichever context is current.
bool has_own_context(Stream stream) {
  return stream != nullptr && stream != CU_STREAM_LEGACY && stream != CU_STREAM_PER_THREAD;
}

CUcontext current_context() {
  CUcontext context = nullptr;
  check(driver().current_context(&context), "find the current context");
  return context;
}

CUcontext context_of(Stream stream) {
  if (!has_own_context(stream)) return current_context();
  CUcontext context = nullptr;
  check(driver().stream_context(static_cast<CUstream>(stream), &context), "find the stream's context");
  return context;
}

void push(CUcontext context) { check(driver().push_context(context), "enter a context"); }

void pop() noexcept {
  CUcontext context = nullptr;
  started_driver().pop_context(&context);
}

/// A Gpu for each context that was ever used, by its id. A forked child never gets as far as the mutex.
struct Gpus {
  std::mutex mutex;
  std::map<uint64_t, Gpu> by_id;
};

Gpus& all_gpus() {
  static auto& gpus = *new Gpus;
  return gpus;
}

/// The Gpu of a context, or null if that has been destroyed. A reset keeps a context's handle but not its id.
Gpu* gpu_of(CUcontext context) {
  unsigned long long id = 0;
  if (context == nullptr || driver().context_id(context, &id) != CUDA_SUCCESS) return nullptr;
  thread_local Gpu* last = nullptr;
  if (last != nullptr && last->context_id() == id) return last;

  auto& [mutex, gpus] = all_gpus();
  const std::scoped_lock lock(mutex);
  auto found = gpus.find(id);
  if (found == gpus.end()) {
    CUdevice ordinal = 0;
    push(context);
    const CUresult status = driver().context_device(&ordinal);
    pop();
    check(status, "find a context's GPU");
    // A pool outlives its context, and with it the idle workspace that it keeps.
    for (auto& [earlier_id, earlier] : gpus) {
      if (earlier.ordinal() == ordinal) earlier.trim();
    }
    found = gpus.try_emplace(id, context, id, ordinal).first;
  }
  last = &found->second;
  return last;
}

/// Retained once, and again after each reset.
CUcontext primary_context(int ordinal) {
  static std::mutex mutex;
  static auto& retained = *new std::map<int, CUcontext>;
  const std::scoped_lock lock(mutex);
  unsigned flags = 0;
  int active = 0;
  if (!retained.contains(ordinal) || driver().primary_context_state(ordinal, &flags, &active) != CUDA_SUCCESS ||
      active == 0) {
    describe_gpu(ordinal);
    const RelaxedCapture relaxed;
    CUcontext context = nullptr;
    check(driver().retain_primary_context(&context, ordinal), "start the GPU's primary context");
    retained[ordinal] = context;
  }
  return retained[ordinal];
}

}  // namespace

int current_ordinal(Stream stream) {
  const Gpu* gpu = gpu_of(context_of(stream));
  return gpu != nullptr ? gpu->ordinal() : 0;
}

bool is_capturing(Stream stream) {
  Gpu* gpu = active_driver() != nullptr ? gpu_of(context_of(stream)) : nullptr;
  return gpu != nullptr && gpu->is_capturing(stream);
}

void wait_for(Stream stream) {
  Gpu* gpu = active_driver() != nullptr ? gpu_of(context_of(stream)) : nullptr;
  if (gpu != nullptr) gpu->synchronize(stream);
}

void trim_pools() {
  if (is_lost_to_fork()) return;
  auto& [mutex, gpus] = all_gpus();
  const std::scoped_lock lock(mutex);
  for (auto& [id, gpu] : gpus) gpu.trim();
}

GpuScope::GpuScope(int ordinal, Stream stream) {
  CUcontext current = current_context();
  CUcontext context = has_own_context(stream) ? context_of(stream) : current;
  Gpu* gpu = gpu_of(context);
  if (gpu == nullptr || gpu->ordinal() != ordinal) {
    if (gpu != nullptr && has_own_context(stream)) {
      fail(ErrorCode::invalid_argument, "the stream belongs to GPU {}, but the operands are on GPU {}", gpu->ordinal(),
           ordinal);
    }
    context = primary_context(ordinal);
    gpu = gpu_of(context);
    if (gpu == nullptr) fail(ErrorCode::device_error, "the primary context of GPU {} cannot be used", ordinal);
  }
  device_ = gpu;
  if (context != current) {
    push(context);
    pushed_ = true;
  }
}

GpuScope::~GpuScope() {
  if (pushed_) pop();
}

}  // namespace tuned::internal::cuda
