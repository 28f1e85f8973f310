#include "api/choice.hpp"
#include "api/matmul_call.hpp"
#include "api/placement.hpp"
#include "api/runtime.hpp"

using namespace tuned::internal;

[[gnu::flatten]] tuned_status tuned_matmul(tuned_runtime* runtime, const tuned_matrix* a, const tuned_matrix* b,
                                           const tuned_matrix* c, const tuned_matmul_options* options) {
  return guarded([&] {
    const MatmulCall call(a, b, c, options);
    if (call.empty()) return;
    const DeviceScope scope(call.device(), call.stream());
    call.run(*dispatcher_of(runtime), scope.device());
  });
}

tuned_status tuned_matmul_workspace_bytes(tuned_runtime* runtime, const tuned_matrix* a, const tuned_matrix* b,
                                          const tuned_matrix* c, const tuned_matmul_options* options, size_t* bytes) {
  return guarded([&] {
    non_null(bytes, "the place for the size");
    const MatmulCall call(a, b, c, options);
    Choice choice;
    if (!call.empty()) {
      const DeviceScope scope(call.device(), call.stream());
      choice = call.ask(&Dispatcher::choose, *dispatcher_of(runtime), scope.device());
    }
    *bytes = static_cast<size_t>(choice.workspace_bytes);
  });
}

tuned_status tuned_matmul_explain(tuned_runtime* runtime, const tuned_matrix* a, const tuned_matrix* b,
                                  const tuned_matrix* c, const tuned_matmul_options* options, tuned_choice* choice) {
  return guarded([&] {
    const MatmulCall call(a, b, c, options);
    report_choice(call, choice,
                  [&](Device& device) { return call.ask(&Dispatcher::explain, *dispatcher_of(runtime), device); });
  });
}
