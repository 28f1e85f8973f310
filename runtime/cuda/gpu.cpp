#include "cuda/gpu.hpp"

#include <array>
#include <limits>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "cuda/cublas.hpp"
#include "cuda/cuda.hpp"
#include "cuda/libraries.hpp"
#include "cuda/side_stream.hpp"
#include "cuda/stopwatch.hpp"
#include "cuda/target.hpp"
#include "cuda/user_code.hpp"

namespace tuned::internal::cuda {
namespace {

CUstream handle_of(Stream stream) { return static_cast<CUstream>(stream); }

KernelSource delay_source() { return KernelConfig().instantiate("common/delay"); }

/// Launching a kernel early needs Hopper, and capturing such a launch needs the driver of CUDA 12.3.
bool can_overlap_kernels(const DeviceInfo& info) {
  int version = 0;
  driver().driver_version(&version);
  return info.capability >= 90 && version >= 12030;
}

}  // namespace

Gpu::Gpu(CUcontext context, uint64_t context_id, int ordinal)
    : context_(context),
      context_id_(context_id),
      ordinal_(ordinal),
      info_(describe_gpu(ordinal)),
      overlaps_kernels_(can_overlap_kernels(info_)),
      pool_(*this, ordinal) {}

bool Gpu::is_alive() const noexcept {
  unsigned long long id = 0;
  return !is_lost_to_fork() && started_driver().context_id(context_, &id) == CUDA_SUCCESS && id == context_id_;
}

bool Gpu::enter(const std::function<void()>& work) {
  if (!is_alive()) return false;
  const ContextScope scope(context_);
  check(scope.status(), "enter a context");
  work();
  return true;
}

VendorLibrary* Gpu::vendor() {
  std::call_once(vendor_opened_, [&] {
    const RelaxedCapture relaxed;
    if (const auto api = find_cublas(open_toolkit_library("cublasLt", "cublas"))) vendor_ = start_cublas(*api);
  });
  return vendor_.get();
}

std::byte* Gpu::allocate(int64_t bytes) {
  const RelaxedCapture relaxed;
  CUdeviceptr address = 0;
  const auto size = static_cast<std::size_t>(std::max<int64_t>(bytes, 1));
  CUresult status = driver().allocate(&address, size);
  if (status == CUDA_ERROR_OUT_OF_MEMORY) {
    trim();
    status = driver().allocate(&address, size);
  }
  if (status == CUDA_ERROR_OUT_OF_MEMORY) return nullptr;
  check(status, "allocate memory");
  return pointer_to(address);
}

void Gpu::free(std::byte* memory) noexcept {
  if (!is_alive()) return;
  const ContextScope scope(context_);
  const RelaxedCapture relaxed;
  if (scope.status() == CUDA_SUCCESS) started_driver().free(address_of(memory));
}

std::byte* Gpu::allocate_on_host(int64_t bytes) {
  const RelaxedCapture relaxed;
  void* memory = nullptr;
  const CUresult status =
      driver().allocate_on_host(&memory, static_cast<std::size_t>(bytes), CU_MEMHOSTALLOC_DEVICEMAP);
  return status == CUDA_SUCCESS ? static_cast<std::byte*>(memory) : nullptr;
}

std::byte* Gpu::borrow(int64_t bytes, Stream stream) {
  if (!is_capturing(stream)) return pool_.borrow(bytes, handle_of(stream));
  // A graph allocates when it is launched, which is too late to take a plan that needs less.
  return bytes <= free_bytes() ? pool_.borrow_for_graph(bytes, handle_of(stream)) : nullptr;
}

void Gpu::give_back(std::byte* memory, Stream stream) noexcept { pool_.give_back(memory, handle_of(stream)); }

void Gpu::keep_for_graph(Stream stream, const std::shared_ptr<void>& kept) {
  pool_.keep_for_graph(handle_of(stream), kept);
}

int64_t Gpu::free_bytes() {
  const RelaxedCapture relaxed;
  std::size_t unused = 0;
  std::size_t total = 0;
  check(driver().memory_info(&unused, &total), "tell its free memory");
  return static_cast<int64_t>(unused) + pool_.idle_bytes();
}

void Gpu::upload(void* to, const void* from, int64_t bytes, Stream stream) {
  const RelaxedCapture relaxed;
  check(driver().upload(address_of(to), from, static_cast<std::size_t>(bytes), handle_of(stream)), "copy to the GPU");
  synchronize(stream);
}

void Gpu::download(void* to, const void* from, int64_t bytes, Stream stream) {
  const RelaxedCapture relaxed;
  check(driver().download(to, address_of(from), static_cast<std::size_t>(bytes), handle_of(stream)),
        "copy from the GPU");
  synchronize(stream);
}

void Gpu::queue_upload(void* to, const void* from, int64_t bytes, Stream stream) {
  // The driver puts a copy of up to this size into the stream itself. For a larger one it may wait for the stream.
  constexpr int64_t kPieceBytes = 32 << 10;
  const RelaxedCapture relaxed;
  for (int64_t done = 0; done < bytes; done += kPieceBytes) {
    check(driver().upload(address_of(to) + done, static_cast<const std::byte*>(from) + done,
                          static_cast<std::size_t>(std::min(kPieceBytes, bytes - done)), handle_of(stream)),
          "copy to the GPU");
  }
}

void Gpu::fill(void* to, std::byte value, int64_t bytes, Stream stream) {
  check(driver().fill(address_of(to), std::to_integer<unsigned char>(value), static_cast<std::size_t>(bytes),
                      handle_of(stream)),
        "fill memory");
}

void Gpu::copy(void* to, const void* from, int64_t bytes, Stream stream) {
  check(driver().copy(address_of(to), address_of(from), static_cast<std::size_t>(bytes), handle_of(stream)),
        "copy memory");
}

void Gpu::synchronize(Stream stream) {
  const RelaxedCapture relaxed;
  check(driver().synchronize_stream(handle_of(stream)), "finish a stream's work");
}

bool Gpu::is_idle(Stream stream) {
  const RelaxedCapture relaxed;
  return driver().query_stream(handle_of(stream)) == CUDA_SUCCESS;
}

bool Gpu::is_capturing(Stream stream) {
  CUstreamCaptureStatus capture = CU_STREAM_CAPTURE_STATUS_NONE;
  const CUresult status = driver().stream_is_capturing(handle_of(stream), &capture);
  // The legacy stream answers so while a stream that it would wait for is being captured.
  if (status == CUDA_ERROR_STREAM_CAPTURE_IMPLICIT) return true;
  check(status, "query a stream");
  return capture != CU_STREAM_CAPTURE_STATUS_NONE;
}

std::unique_ptr<SideStream> Gpu::open_side_stream() { return make_side_stream(*this); }

std::unique_ptr<Stopwatch> Gpu::make_stopwatch() {
  std::call_once(delay_compiled_,
                 [&] { run_in_parallel(1, [&](std::size_t /*job*/) { delay_image_ = compile(delay_source()); }); });
  return make_event_stopwatch(*this);
}

std::string Gpu::target() const { return compiler_target(info_.architecture); }

std::string Gpu::compiler() const { return "NVRTC " + compiler_version(); }

std::string Gpu::compile(const KernelSource& source) { return cuda::compile(source, info_.architecture); }

KernelHandle Gpu::load(const KernelSource& source, const std::string& image) {
  const RelaxedCapture relaxed;
  CUmodule module = nullptr;
  CUfunction function = nullptr;
  const std::vector<std::string> symbols = source.user ? symbols_in(source, image) : std::vector{source.entry};
  CUresult status = driver().load_module(&module, image.c_str());
  if (status == CUDA_SUCCESS) status = driver().module_function(&function, module, symbols.back().c_str());
  constexpr std::array kRefusals{CUDA_ERROR_INVALID_IMAGE,
                                 CUDA_ERROR_INVALID_SOURCE,
                                 CUDA_ERROR_NO_BINARY_FOR_GPU,
                                 CUDA_ERROR_NOT_FOUND,
                                 CUDA_ERROR_INVALID_PTX,
                                 CUDA_ERROR_UNSUPPORTED_PTX_VERSION,
                                 CUDA_ERROR_JIT_COMPILER_NOT_FOUND,
                                 CUDA_ERROR_JIT_COMPILATION_DISABLED};
  if (std::ranges::count(kRefusals, status) != 0) {
    fail(ErrorCode::compile_error, "the driver refused the code of {}: {}", source.entry, describe(status));
  }
  check(status, "load a kernel");

  int static_bytes = 0;
  check(driver().function_attribute(&static_bytes, CU_FUNC_ATTRIBUTE_SHARED_SIZE_BYTES, function), "inspect a kernel");
  check(driver().set_function_attribute(function, CU_FUNC_ATTRIBUTE_MAX_DYNAMIC_SHARED_SIZE_BYTES,
                                        static_cast<int>(info_.shared_bytes) - static_bytes),
        "allow a kernel its shared memory");
  if (!source.user) return function;
  const std::scoped_lock lock(user_kernels_mutex_);
  return &user_kernels_.emplace_back(source, symbols, module, function);
}

void Gpu::launch(KernelHandle kernel, const Launch& launch, Stream stream) {
  if (launch.parameters == nullptr) {
    const void* arguments = launch.arguments.data();
    enqueue(static_cast<CUfunction>(kernel), launch, &arguments, stream);
  } else {
    static_cast<UserKernel*>(kernel)->launch(*this, launch, stream);
  }
}

void Gpu::enqueue(CUfunction function, const Launch& launch, const void* const* parameters, Stream stream) const {
  if (launch.blocks > std::numeric_limits<int>::max()) {
    fail(ErrorCode::unsupported, "a grid cannot have {} blocks", launch.blocks);
  }
  std::array<CUlaunchAttribute, 2> attributes{};
  CUlaunchConfig config{static_cast<unsigned>(launch.blocks),
                        static_cast<unsigned>(launch.blocks_yz[0]),
                        static_cast<unsigned>(launch.blocks_yz[1]),
                        static_cast<unsigned>(launch.threads),
                        static_cast<unsigned>(launch.threads_yz[0]),
                        static_cast<unsigned>(launch.threads_yz[1]),
                        static_cast<unsigned>(launch.shared_bytes),
                        handle_of(stream),
                        attributes.data(),
                        0};
  if (launch.cluster > 1) {
    CUlaunchAttribute& cluster = attributes[config.numAttrs++];
    cluster.id = CU_LAUNCH_ATTRIBUTE_CLUSTER_DIMENSION;
    cluster.value.clusterDim = {static_cast<unsigned>(launch.cluster), 1, 1};
  }
  if (launch.starts_early && overlaps_kernels_) {
    CUlaunchAttribute& early = attributes[config.numAttrs++];
    early.id = CU_LAUNCH_ATTRIBUTE_PROGRAMMATIC_STREAM_SERIALIZATION;
    early.value.programmaticStreamSerializationAllowed = 1;
    const auto over_half = static_cast<unsigned>(info_.shared_bytes / 2 + 1);
    if (launch.one_per_processor) config.sharedMemBytes = std::max(config.sharedMemBytes, over_half);
  }
  const CUresult status = driver().launch(&config, function, const_cast<void**>(parameters), nullptr);
  if (status == CUDA_ERROR_LAUNCH_OUT_OF_RESOURCES || status == CUDA_ERROR_INVALID_VALUE ||
      status == CUDA_ERROR_INVALID_CLUSTER_SIZE) {
    fail(ErrorCode::unsupported, "the GPU refused {} blocks of {} threads with {} bytes of shared memory: {}",
         launch.blocks * launch.blocks_yz[0] * launch.blocks_yz[1],
         launch.threads * launch.threads_yz[0] * launch.threads_yz[1], config.sharedMemBytes, describe(status));
  }
  check(status, "launch a kernel");
}

KernelHandle Gpu::delay_kernel() {
  std::call_once(delay_loaded_, [&] { delay_ = load(delay_source(), delay_image_); });
  return delay_;
}

}  // namespace tuned::internal::cuda
