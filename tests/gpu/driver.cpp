#include "gpu/driver.hpp"

#include <dlfcn.h>
#include <fmt/core.h>

#include <cstdio>
#include <cstdlib>

#include "conformance/suite/target.hpp"

namespace tuned::testing {
namespace {

constexpr unsigned kNonBlocking = 1;

template <class Function>
Function* find(const char* name) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  void* function = dlsym(library, name);
  if (function == nullptr) {
    std::fputs(fmt::format("the driver has no {}\n", name).c_str(), stderr);
    std::abort();
  }
  return reinterpret_cast<Function*>(function);
}

void* retain_primary_context() {
  void* context = nullptr;
  const int ordinal = target().device;
  find<int(void**, int)>("cuDevicePrimaryCtxRetain")(&context, ordinal);
  return context;
}

}  // namespace

void* driver_function(const char* name) {
  static void* const context = retain_primary_context();
  find<int(void*)>("cuCtxSetCurrent")(context);
  return find<void>(name);
}

std::size_t free_gpu_bytes() {
  std::size_t free = 0;
  std::size_t total = 0;
  driver("cuMemGetInfo_v2", &free, &total);
  return free;
}

OwnStream::OwnStream() { driver("cuStreamCreate", &handle_, kNonBlocking); }
OwnStream::~OwnStream() { try_driver("cuStreamDestroy_v2", handle_); }

Graph::Graph(const OwnStream& stream, const std::function<void()>& record, int mode) : stream_(stream) {
  void* graph = nullptr;
  driver("cuStreamBeginCapture_v2", stream.handle(), mode);
  try {
    record();
  } catch (const Error&) {
    try_driver("cuStreamEndCapture", stream.handle(), &graph);
    throw;
  }
  driver("cuStreamEndCapture", stream.handle(), &graph);
  driver("cuGraphInstantiateWithFlags", &executable_, graph, 0ULL);
  driver("cuGraphDestroy", graph);
}

Graph::~Graph() { try_driver("cuGraphExecDestroy", executable_); }

void Graph::replay() const {
  driver("cuGraphLaunch", executable_, stream_.handle());
  stream_.synchronize();
}

}  // namespace tuned::testing
