#include "cuda/driver.hpp"

#include <dlfcn.h>
#include <link.h>
#include <pthread.h>

#include <atomic>

#include "base/error.hpp"
#include "base/mutex.hpp"

namespace tuned::internal::cuda {
namespace {

constexpr const char* kLibrary = "libcuda.so.1";

constexpr const char* kForked =
    "CUDA cannot be used in a process that was forked after CUDA had started; use spawn or exec";

/// Null until CUDA is known to have started.
constinit std::atomic<const Driver*> started{nullptr};
constinit std::atomic<bool> was_forked{false};  ///< after CUDA had started
constinit std::atomic<bool> is_child{false};

[[maybe_unused]] const int kForkHandler = pthread_atfork(nullptr, nullptr, [] {
  is_child = true;
  if (started.exchange(nullptr) != nullptr) was_forked = true;
});

struct Opened {
  Driver functions{};
  std::string fault;  ///< why they cannot be used
};

Opened open_driver() {
  Opened opened;
  void* library = dlopen(kLibrary, RTLD_NOW | RTLD_LOCAL);
  if (library == nullptr) {
    opened.fault = fmt::format("no NVIDIA driver is installed ({})", dlerror());
    return opened;
  }
  const auto find = [&]<class Function>(Function& function, const char* symbol) {
    function = reinterpret_cast<Function>(dlsym(library, symbol));
    if (function == nullptr)
      opened.fault = fmt::format("the NVIDIA driver lacks {}: version 525 or later is needed", symbol);
  };
#define TUNED_FIND(member, function, suffix, version) find(opened.functions.member, #function #suffix);
  TUNED_DRIVER_FUNCTIONS(TUNED_FIND)
#undef TUNED_FIND
  return opened;
}

const Opened& opened_driver() {
  static const Opened& opened = *new Opened(open_driver());
  return opened;
}

/// Asking the loader by name searches the disk, so it is asked again only after some library has been loaded.
bool is_loaded() {
  static std::atomic<bool> found{false};
  static std::atomic<unsigned long long> loads_seen{0};
  if (found) return true;
  static auto& mutex = *new Mutex;  // a child that is forked meanwhile would find the loader locked for ever
  const std::scoped_lock lock(mutex);
  unsigned long long loads = 0;
  dl_iterate_phdr(
      [](dl_phdr_info* info, std::size_t /*size*/, void* count) {
        *static_cast<unsigned long long*>(count) = info->dlpi_adds;
        return 1;
      },
      &loads);
  if (loads != loads_seen) {
    if (dlopen(kLibrary, RTLD_LAZY | RTLD_NOLOAD) != nullptr) found = true;
    loads_seen = loads;
  }
  return found;
}

std::string explain_failed_start(CUresult status) {
  switch (status) {
    case CUDA_ERROR_NOT_INITIALIZED: return fmt::format("CUDA did not start. {}", kForked);
    case CUDA_ERROR_STUB_LIBRARY: return "libcuda.so.1 is the toolkit's stub, not an NVIDIA driver";
    case CUDA_ERROR_NO_DEVICE: return "the NVIDIA driver sees no GPU (CUDA_VISIBLE_DEVICES may hide them)";
    case CUDA_ERROR_SYSTEM_DRIVER_MISMATCH:
      return "the NVIDIA driver's library and kernel module differ in version; a reboot usually mends that";
    case CUDA_ERROR_COMPAT_NOT_SUPPORTED_ON_DEVICE:
      return "this GPU does not support CUDA's forward-compatibility package";
    default: return "CUDA did not start: " + describe(status);
  }
}

const Driver& start() {
  if (was_forked) fail(ErrorCode::no_device, "{}", kForked);
  const Opened& opened = opened_driver();
  if (!opened.fault.empty()) fail(ErrorCode::no_device, "{}", opened.fault);
  if (const CUresult status = opened.functions.init(0); status != CUDA_SUCCESS) {
    fail(ErrorCode::no_device, "{}", explain_failed_start(status));
  }
  started = &opened.functions;
  return opened.functions;
}

}  // namespace

const Driver& driver() {
  const Driver* functions = started;
  return functions != nullptr ? *functions : start();
}

const Driver& started_driver() noexcept { return opened_driver().functions; }

const Driver* active_driver() {
  if (const Driver* functions = started) return functions;
  if (was_forked || !is_loaded()) return nullptr;
  const Opened& opened = opened_driver();
  CUcontext context = nullptr;
  if (opened.functions.current_context == nullptr || opened.functions.current_context(&context) != CUDA_SUCCESS)
    return nullptr;
  // The parent may have started CUDA without us.
  if (is_child && opened.functions.init(0) != CUDA_SUCCESS) return nullptr;
  return &start();
}

bool is_lost_to_fork() { return was_forked; }

bool may_be_lost_to_fork() { return was_forked || (is_child && is_loaded()); }

std::string describe(CUresult status) {
  const Driver& functions = opened_driver().functions;
  const char* name = nullptr;
  const char* meaning = nullptr;
  functions.error_name(status, &name);
  functions.error_string(status, &meaning);
  if (name == nullptr || meaning == nullptr) return fmt::format("error {}", static_cast<int>(status));
  return fmt::format("{} ({})", meaning, name);
}

void fail_for(CUresult status, const char* action) {
  fail(status == CUDA_ERROR_OUT_OF_MEMORY ? ErrorCode::out_of_memory : ErrorCode::device_error, "CUDA could not {}: {}",
       action, describe(status));
}

}  // namespace tuned::internal::cuda
