#include "api/call.hpp"
#include "multiply/request.hpp"

using namespace tuned::internal;

namespace {

/// An element-wise call, validated. It allocates nothing.
class MultiplyCall {
 public:
  /// A plain product has its output as `low`.
  MultiplyCall(int32_t dtype, const void* x, const void* y, void* low, void* high, int64_t count,
               const tuned_multiply_options* options, bool wide)
      : options_(read_optional_struct(options, "the options")),
        request_{dtype_of_code(dtype, "the call"), x, y, low, high, count, options_.modulus, wide},
        canonical_(canonicalize(request_)) {}

  [[nodiscard]] bool empty() const { return !canonical_; }

  [[nodiscard]] Placement placement() const {
    Placement placement(options_.stream, options_.operands_device);
    for (const auto& [name, data] : request_.named_arrays()) {
      if (!name.empty()) placement.add(name, data);
    }
    return placement;
  }

  void run(Dispatcher& dispatcher, Device& device) const {
    static_cast<void>(dispatcher.run(device, bind()));  // it has nothing to pack
  }

  Choice explain(Dispatcher& dispatcher, Device& device) const { return dispatcher.explain(device, bind()); }

 private:
  [[nodiscard]] Call bind() const {
    return {canonical_->problem, &canonical_->arrays, options_.stream,
            options_.variant != nullptr ? options_.variant : ""};
  }

  tuned_multiply_options options_;
  multiply::Request request_;
  std::optional<multiply::Canonical> canonical_;
};

}  // namespace

tuned_status tuned_multiply(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* out,
                            int64_t count, const tuned_multiply_options* options) {
  return guarded([&] { run_call(runtime, MultiplyCall(dtype, x, y, out, nullptr, count, options, false)); });
}

tuned_status tuned_multiply_wide(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* low,
                                 void* high, int64_t count, const tuned_multiply_options* options) {
  return guarded([&] { run_call(runtime, MultiplyCall(dtype, x, y, low, high, count, options, true)); });
}

tuned_status tuned_multiply_explain(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* out,
                                    int64_t count, const tuned_multiply_options* options, tuned_choice* choice) {
  return guarded(
      [&] { explain_call(runtime, MultiplyCall(dtype, x, y, out, nullptr, count, options, false), choice); });
}

tuned_status tuned_multiply_wide_explain(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* low,
                                         void* high, int64_t count, const tuned_multiply_options* options,
                                         tuned_choice* choice) {
  return guarded([&] { explain_call(runtime, MultiplyCall(dtype, x, y, low, high, count, options, true), choice); });
}
