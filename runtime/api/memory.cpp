#include "core/memory.hpp"

#include "api/placement.hpp"
#include "api/status.hpp"

using namespace tuned::internal;
using tuned::ErrorCode;

namespace {

int64_t checked_size(size_t bytes, ErrorCode code) {
  if (bytes > size_t{1} << 62) fail(code, "no device has room for {} bytes", bytes);
  return static_cast<int64_t>(bytes);
}

using Copy = void (Device::*)(void*, const void*, int64_t, Stream);

tuned_status copy(Copy direction, int32_t device, void* to, const void* from, size_t bytes) {
  return guarded([&] {
    const DeviceScope scope(device);
    if (bytes == 0) return;
    (scope.device().*direction)(non_null(to, "the destination"), non_null(from, "the source"),
                                checked_size(bytes, ErrorCode::invalid_argument), nullptr);
  });
}

}  // namespace

int32_t tuned_gpu_count() {
  int32_t count = 0;
  guarded([&] { count = cuda::gpu_count(); });
  return count;
}

tuned_status tuned_allocate(int32_t device, size_t bytes, void** data) {
  return guarded([&] {
    non_null(data, "the place for the address");
    const DeviceScope scope(device);
    *data = bytes == 0 ? nullptr : allocate(scope.device(), checked_size(bytes, ErrorCode::out_of_memory)).release();
  });
}

void tuned_free(int32_t device, void* data) {
  if (data != nullptr) guarded([&] { DeviceScope(device).device().free(static_cast<std::byte*>(data)); });
}

tuned_status tuned_upload(int32_t device, void* to, const void* from, size_t bytes) {
  return copy(&Device::upload, device, to, from, bytes);
}

tuned_status tuned_download(int32_t device, void* to, const void* from, size_t bytes) {
  return copy(&Device::download, device, to, from, bytes);
}
