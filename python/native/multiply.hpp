// Element-wise products of dense arrays, which _multiply.py has checked.
#pragma once

#include <string>
#include <tuple>
#include <vector>

#include "calls.hpp"
#include "handles.hpp"
#include "layout.hpp"

namespace pytuned {

class Multiply {
 public:
  using Options = std::tuple<uint64_t, Address, std::string>;

  /// Two outputs ask for the wide product.
  Multiply(Layout x, const Layout& y, const std::vector<Layout>& outputs, Options options)
      : x_(std::move(x)), y_(y.address), options_(std::move(options)) {
    for (const Layout& output : outputs) outputs_.push_back(pointer(output.address));
  }

  void run(const Runtime& runtime) const { call_with(tuned_multiply, tuned_multiply_wide, runtime); }

  [[nodiscard]] nb::tuple explain(const Runtime& runtime) const {
    return choice_from(
        [&](tuned_choice* choice) { call_with(tuned_multiply_explain, tuned_multiply_wide_explain, runtime, choice); });
  }

 private:
  template <class Plain, class Wide, class... Results>
  void call_with(Plain plain, Wide wide, const Runtime& runtime, Results*... results) const {
    const auto& [modulus, stream, variant] = options_;
    const tuned_multiply_options options{sizeof options, modulus, pointer(stream), c_string(variant)};
    const auto apply = [&](auto function, auto*... outputs) {
      return function(runtime.get(), x_.dtype, pointer(x_.address), pointer(y_), outputs..., x_.size(), &options,
                      results...);
    };
    call([&] { return outputs_.size() == 2 ? apply(wide, outputs_[0], outputs_[1]) : apply(plain, outputs_.at(0)); },
         options.variant != nullptr);
  }

  Layout x_;
  Address y_;
  std::vector<void*> outputs_;
  Options options_;
};

}  // namespace pytuned
