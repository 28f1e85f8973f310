// The CUDA calls of a program that uses the library. They are made as such a program would make them, apart from the
// library's own code, and need no toolkit to build.
#pragma once

#include <cstddef>
#include <functional>

#include "base/error.hpp"

namespace tuned::testing {

/// A function of the driver, by its exported name. Makes GPU 0's primary context current on this thread.
void* driver_function(const char* name);

/// The arguments must have the very sizes of the function's parameters.
template <class... Arguments>
int try_driver(const char* name, Arguments... arguments) {
  return reinterpret_cast<int (*)(Arguments...)>(driver_function(name))(arguments...);
}

/// Throws device_error.
template <class... Arguments>
void driver(const char* name, Arguments... arguments) {
  const int status = try_driver(name, arguments...);
  if (status != 0) internal::fail(ErrorCode::device_error, "{} gave error {}", name, status);
}

std::size_t free_gpu_bytes();

/// A stream that does not wait for the default one.
class OwnStream {
 public:
  OwnStream();
  OwnStream(const OwnStream&) = delete;
  OwnStream& operator=(const OwnStream&) = delete;
  ~OwnStream();

  [[nodiscard]] void* handle() const { return handle_; }
  void synchronize() const { driver("cuStreamSynchronize", handle_); }

 private:
  void* handle_ = nullptr;
};

/// What `record` queues on a stream, captured in a CUstreamCaptureMode; by default the strictest.
class Graph {
 public:
  Graph(const OwnStream& stream, const std::function<void()>& record, int mode = 0);
  Graph(const Graph&) = delete;
  Graph& operator=(const Graph&) = delete;
  ~Graph();

  /// Returns when it has run.
  void replay() const;

 private:
  const OwnStream& stream_;
  void* executable_ = nullptr;
};

}  // namespace tuned::testing
