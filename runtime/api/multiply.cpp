#include "api/choice.hpp"
#include "api/runtime.hpp"
#include "multiply/request.hpp"

using namespace tuned::internal;
using tuned::ErrorCode;

namespace {

/// The arguments of an entry point. A plain product has its output as `low`.
struct Given {
  int32_t dtype;
  const void* x;
  const void* y;
  void* low;
  void* high;
  int64_t count;
  const tuned_multiply_options* options;
  bool wide;
};

DType type_of(int32_t dtype) {
  if (dtype < TUNED_INT8 || dtype > TUNED_FLOAT64) fail(ErrorCode::invalid_argument, "the dtype {} is unknown", dtype);
  return static_cast<DType>(dtype);
}

/// An element-wise call, validated. It allocates nothing.
class MultiplyCall {
 public:
  explicit MultiplyCall(const Given& given)
      : options_(read_optional_struct(given.options, "the options")),
        request_{type_of(given.dtype), given.x,     given.y,          given.low,
                 given.high,           given.count, options_.modulus, given.wide},
        canonical_(canonicalize(request_)) {}

  /// The other methods are for calls that are not.
  [[nodiscard]] bool empty() const { return !canonical_; }
  [[nodiscard]] Stream stream() const { return options_.stream; }

  [[nodiscard]] int device() const {
    Placement placement;
    for (const auto& [name, data] : request_.named_arrays()) {
      if (!name.empty()) placement.add(name, cuda::locate(data));
    }
    return placement.device(stream());
  }

  [[nodiscard]] Call bind() const {
    return {canonical_->problem,
            &canonical_->arrays,
            stream(),
            options_.variant != nullptr ? options_.variant : "",
            {},
            {}};
  }

 private:
  tuned_multiply_options options_;
  multiply::Request request_;
  std::optional<multiply::Canonical> canonical_;
};

tuned_status run(tuned_runtime* runtime, const Given& given) {
  return guarded([&] {
    const MultiplyCall call(given);
    if (call.empty()) return;
    const DeviceScope scope(call.device(), call.stream());
    static_cast<void>(dispatcher_of(runtime)->run(scope.device(), call.bind()));  // it has nothing to pack
  });
}

tuned_status explain(tuned_runtime* runtime, const Given& given, tuned_choice* choice) {
  return guarded([&] {
    const MultiplyCall call(given);
    report_choice(call, choice, [&](Device& device) { return dispatcher_of(runtime)->explain(device, call.bind()); });
  });
}

}  // namespace

tuned_status tuned_multiply(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* out,
                            int64_t count, const tuned_multiply_options* options) {
  return run(runtime, {dtype, x, y, out, nullptr, count, options, false});
}

tuned_status tuned_multiply_wide(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* low,
                                 void* high, int64_t count, const tuned_multiply_options* options) {
  return run(runtime, {dtype, x, y, low, high, count, options, true});
}

tuned_status tuned_multiply_explain(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* out,
                                    int64_t count, const tuned_multiply_options* options, tuned_choice* choice) {
  return explain(runtime, {dtype, x, y, out, nullptr, count, options, false}, choice);
}

tuned_status tuned_multiply_wide_explain(tuned_runtime* runtime, int32_t dtype, const void* x, const void* y, void* low,
                                         void* high, int64_t count, const tuned_multiply_options* options,
                                         tuned_choice* choice) {
  return explain(runtime, {dtype, x, y, low, high, count, options, true}, choice);
}
