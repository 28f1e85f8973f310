// Element-wise products of dense arrays, which _multiply.py has checked.
#pragma once

#include <string>
#include <vector>

#include "calls.hpp"
#include "layout.hpp"
#include "runtime.hpp"

namespace pytuned {

class Multiply {
 public:
  /// Two outputs ask for the wide product.
  Multiply(Layout x, const Layout& y, const std::vector<Layout>& outputs, uint64_t modulus, std::string variant,
           int32_t device, Address stream)
      : x_(std::move(x)),
        y_(y.address),
        modulus_(modulus),
        variant_(std::move(variant)),
        device_(device),
        stream_(stream) {
    for (const Layout& output : outputs) outputs_.push_back(pointer(output.address));
  }

  void run(Runtime& runtime) const { call_with(tuned_multiply, tuned_multiply_wide, runtime); }

  [[nodiscard]] nb::tuple explain(Runtime& runtime) const {
    return choice_from(
        [&](tuned_choice* choice) { call_with(tuned_multiply_explain, tuned_multiply_wide_explain, runtime, choice); });
  }

 private:
  template <class Plain, class Wide, class... Results>
  void call_with(Plain plain, Wide wide, Runtime& runtime, Results*... results) const {
    tuned_runtime* const handle = runtime.get();
    const tuned_multiply_options options{sizeof options, modulus_, pointer(stream_), c_string(variant_), &device_};
    const auto apply = [&](auto function, auto*... outputs) {
      return function(handle, x_.dtype, pointer(x_.address), pointer(y_), outputs..., x_.size(), &options, results...);
    };
    call([&] { return outputs_.size() == 2 ? apply(wide, outputs_[0], outputs_[1]) : apply(plain, outputs_.at(0)); },
         options.variant != nullptr);
  }

  Layout x_;
  Address y_;
  std::vector<void*> outputs_;
  uint64_t modulus_;
  std::string variant_;
  int32_t device_;
  Address stream_;
};

}  // namespace pytuned
