#pragma once

// One program may mix files built with and without per-thread default streams. What depends on that choice lives in a
// namespace named after it, so that the linker never merges the two kinds.
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
#define TUNED_STREAM_NAMESPACE per_thread_streams
#define TUNED_DEFAULT_STREAM (reinterpret_cast<void*>(2))  // cudaStreamPerThread
#else
#define TUNED_STREAM_NAMESPACE legacy_streams
#define TUNED_DEFAULT_STREAM nullptr
#endif

namespace tuned {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot join an inline one
inline namespace TUNED_STREAM_NAMESPACE {

/// A cudaStream_t or CUstream. Null is the default stream, as the calling file's own CUDA code would understand it.
class Stream {
 public:
  Stream(void* handle = nullptr) : handle_(handle != nullptr ? handle : TUNED_DEFAULT_STREAM) {}

  [[nodiscard]] void* raw() const { return handle_; }

 private:
  void* handle_;
};

}  // namespace TUNED_STREAM_NAMESPACE
}  // namespace tuned
