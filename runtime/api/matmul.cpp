#include <algorithm>
#include <cstring>

#include "api/matmul_call.hpp"
#include "api/placement.hpp"
#include "api/runtime.hpp"
#include "api/structs.hpp"

using namespace tuned::internal;

tuned_status tuned_matmul(tuned_runtime* runtime, const tuned_matrix* a, const tuned_matrix* b, const tuned_matrix* c,
                          const tuned_matmul_options* options) {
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
    const size_t known_bytes = std::min(size_of_struct(choice, "the choice"), sizeof *choice);
    const MatmulCall call(a, b, c, options);
    tuned_choice answer{choice->struct_size, TUNED_ORIGIN_GUESS, "", "", "the output is empty, so nothing runs", 0, 0};
    if (!call.empty()) {
      const DeviceScope scope(call.device(), call.stream());
      const Choice found = call.ask(&Dispatcher::explain, *dispatcher_of(runtime), scope.device());
      answer.origin = found.origin;
      answer.variant = keep_for_caller(Kept::variant, found.variant);
      answer.device = keep_for_caller(Kept::device, scope.device().info().name);
      answer.reason = keep_for_caller(Kept::reason, found.reason);
      answer.time_us = found.time_us.value_or(0);
      answer.workspace_bytes = static_cast<size_t>(found.workspace_bytes);
    }
    std::memcpy(choice, &answer, known_bytes);
  });
}
