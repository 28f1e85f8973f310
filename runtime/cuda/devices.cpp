// Which GPUs there are, and on which of them a pointer lies.
#include <sys/uio.h>
#include <unistd.h>

#include <array>
#include <cerrno>

#include "base/error.hpp"
#include "cuda/cuda.hpp"
#include "cuda/driver.hpp"
#include "cuda/target.hpp"

namespace tuned::internal::cuda {
namespace {

bool is_out_of_reach(const void* pointer) {
  char byte = 0;
  const iovec to{&byte, 1};
  const iovec from{const_cast<void*>(pointer), 1};
  return process_vm_readv(getpid(), &to, 1, &from, 1, 0) < 0 && errno == EFAULT;
}

}  // namespace

int gpu_count() {
  int count = 0;
  check(driver().device_count(&count), "count the GPUs");
  if (count == 0) fail(ErrorCode::no_device, "the NVIDIA driver sees no GPU");
  return count;
}

DeviceInfo describe_gpu(int ordinal) {
  if (const int count = gpu_count(); ordinal < 0 || ordinal >= count) {
    fail(ErrorCode::no_device, "there is no GPU {}: the driver sees {}", ordinal, count);
  }
  const auto attribute = [&](CUdevice_attribute which) {
    int value = 0;
    check(driver().device_attribute(&value, which, ordinal), "describe a GPU");
    return value;
  };
  std::array<char, 256> name{};
  check(driver().device_name(name.data(), name.size(), ordinal), "name a GPU");

  DeviceInfo info;
  info.name = name.data();
  info.capability = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
                    attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);
  info.architecture = architecture_of(info.capability);
  info.processors = attribute(CU_DEVICE_ATTRIBUTE_MULTIPROCESSOR_COUNT);
  info.shared_bytes = attribute(CU_DEVICE_ATTRIBUTE_MAX_SHARED_MEMORY_PER_BLOCK_OPTIN);
  info.cache_bytes = attribute(CU_DEVICE_ATTRIBUTE_L2_CACHE_SIZE);
  info.double_ratio = attribute(CU_DEVICE_ATTRIBUTE_SINGLE_TO_DOUBLE_PRECISION_PERF_RATIO);
  // Clocks are in kHz, and memory moves on both edges. A GPU that shares the host's memory may report neither.
  info.clock_ghz = std::max(attribute(CU_DEVICE_ATTRIBUTE_CLOCK_RATE) * 1e-6, 0.5);
  info.memory_gb_per_s = std::max(2e-6 * attribute(CU_DEVICE_ATTRIBUTE_MEMORY_CLOCK_RATE) *
                                      attribute(CU_DEVICE_ATTRIBUTE_GLOBAL_MEMORY_BUS_WIDTH) / 8,
                                  50.0);
  info.ordinal = ordinal;
  CUuuid uuid{};
  check(driver().device_uuid(&uuid, ordinal), "identify a GPU");
  for (const char byte : uuid.bytes) info.uuid += fmt::format("{:02x}", static_cast<unsigned char>(byte));
  return info;
}

Location locate(const void* pointer) {
  const Driver* active = active_driver();
  if (active == nullptr) {
    // A forked child cannot ask the driver. It must still refuse its parent's GPU memory, and not crash on it.
    return may_be_lost_to_fork() && is_out_of_reach(pointer) ? Location{Location::Space::device} : Location{};
  }
  std::array wanted{CU_POINTER_ATTRIBUTE_MEMORY_TYPE, CU_POINTER_ATTRIBUTE_IS_MANAGED,
                    CU_POINTER_ATTRIBUTE_DEVICE_ORDINAL};
  unsigned type = 0;
  unsigned managed = 0;
  int ordinal = 0;
  std::array<void*, wanted.size()> answers{&type, &managed, &ordinal};
  // Memory that the driver does not know is no error here, and leaves the answers at zero.
  check(active->pointer_attributes(wanted.size(), wanted.data(), answers.data(), address_of(pointer)),
        "locate a pointer");
  if (managed != 0) return {Location::Space::managed, ordinal};
  if (type == CU_MEMORYTYPE_DEVICE) return {Location::Space::device, ordinal};
  if (type == CU_MEMORYTYPE_HOST) return {Location::Space::pinned};
  return {is_out_of_reach(pointer) ? Location::Space::unknown : Location::Space::host};
}

}  // namespace tuned::internal::cuda
