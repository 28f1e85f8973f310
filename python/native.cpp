// The C interface, call for call. The package lowers arrays to these tuples; _native.pyi names their fields.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>
#include <tuned/tuned.h>

#include <bit>
#include <cstdint>
#include <optional>
#include <stdexcept>
#include <string>
#include <tuple>
#include <variant>
#include <vector>

namespace {

namespace nb = nanobind;

using Address = std::uintptr_t;
using Matrix = std::tuple<int32_t, Address, int64_t, int64_t, int64_t, int64_t, int64_t, int64_t>;
using Scalar = std::variant<int64_t, uint64_t, double>;
using Options =
    std::tuple<Scalar, Scalar, uint64_t, int32_t, int32_t, int32_t, int32_t, Address, std::string, Address, size_t>;
using Arrays = std::tuple<int32_t, int64_t, Address, Address, std::vector<Address>>;
using MultiplyOptions = std::tuple<uint64_t, Address, std::string>;

struct Failure : std::runtime_error {
  using std::runtime_error::runtime_error;
};

/// Makes a call without the GIL, and raises its error. An unsupported call is a matter of types, unless the caller
/// has forced a variant.
template <class Function>
void call(const Function& function, bool forced = false) {
  const tuned_status status = [&] {
    const nb::gil_scoped_release released;
    return function();
  }();
  switch (status) {
    case TUNED_OK: return;
    case TUNED_INVALID_ARGUMENT:
    case TUNED_BROKEN_PROMISE: throw nb::value_error(tuned_last_error());
    case TUNED_UNSUPPORTED: throw forced ? nb::value_error(tuned_last_error()) : nb::type_error(tuned_last_error());
    case TUNED_OUT_OF_MEMORY: PyErr_SetString(PyExc_MemoryError, tuned_last_error()); throw nb::python_error();
    default: throw Failure(tuned_last_error());
  }
}

/// Null for an empty text, which leaves a field at its default.
const char* c_string(const char* text, size_t size) {
  if (std::char_traits<char>::length(text) != size) throw nb::value_error("embedded null character");
  return size == 0 ? nullptr : text;
}

template <class Text>
const char* c_string(const Text& text) {
  return c_string(text.c_str(), text.size());
}

void* pointer(Address address) { return std::bit_cast<void*>(address); }

tuned_matrix to_c(const Matrix& matrix) {
  const auto& [dtype, data, rows, cols, row_stride, col_stride, batch, batch_stride] = matrix;
  return {sizeof(tuned_matrix), dtype, pointer(data), rows, cols, row_stride, col_stride, batch, batch_stride, nullptr};
}

tuned_scalar to_c(const Scalar& scalar) {
  if (const auto* value = std::get_if<int64_t>(&scalar)) return {TUNED_SCALAR_SIGNED, {.as_signed = *value}};
  if (const auto* value = std::get_if<uint64_t>(&scalar)) return {TUNED_SCALAR_UNSIGNED, {.as_unsigned = *value}};
  return {TUNED_SCALAR_REAL, {.as_real = std::get<double>(scalar)}};
}

tuned_matmul_options to_c(const Options& options) {
  const auto& [alpha, beta, modulus, a_bits, b_bits, c_bits, precision, stream, variant, workspace, bytes] = options;
  return {.struct_size = sizeof(tuned_matmul_options),
          .precision = precision,
          .alpha = to_c(alpha),
          .beta = to_c(beta),
          .addend = nullptr,
          .modulus = modulus,
          .a_bits = a_bits,
          .b_bits = b_bits,
          .c_bits = c_bits,
          .stream = pointer(stream),
          .variant = c_string(variant),
          .workspace = pointer(workspace),
          .workspace_bytes = bytes};
}

class Handle {
 public:
  explicit Handle(const Matrix& matrix) {
    const tuned_matrix operand = to_c(matrix);
    call([&] { return tuned_prepare(&operand, &prepared_); });
  }
  Handle(const Handle&) = delete;
  Handle& operator=(const Handle&) = delete;
  ~Handle() { tuned_prepared_destroy(prepared_); }

  [[nodiscard]] tuned_prepared* get() const { return prepared_; }

 private:
  tuned_prepared* prepared_ = nullptr;
};

using Operand = std::variant<Matrix, const Handle*>;

tuned_matrix to_c(const Operand& operand) {
  if (const auto* matrix = std::get_if<Matrix>(&operand)) return to_c(*matrix);
  tuned_matrix matrix = to_c(Matrix{});
  matrix.prepared = std::get<const Handle*>(operand)->get();
  return matrix;
}

/// Calls one of the functions that take the arguments of tuned_matmul, and `results` after them.
template <class Function, class... Results>
void call_matmul(Function function, const Operand& a, const Operand& b, const Matrix& c,
                 const std::optional<Matrix>& addend, const Options& given, Results*... results) {
  const tuned_matrix matrices[] = {to_c(a), to_c(b), to_c(c), to_c(addend.value_or(Matrix{}))};
  tuned_matmul_options options = to_c(given);
  if (addend) options.addend = &matrices[3];
  call([&] { return function(nullptr, &matrices[0], &matrices[1], &matrices[2], &options, results...); },
       options.variant != nullptr);
}

void matmul(const Operand& a, const Operand& b, const Matrix& c, const std::optional<Matrix>& addend,
            const Options& options) {
  call_matmul(tuned_matmul, a, b, c, addend, options);
}

size_t workspace_bytes(const Operand& a, const Operand& b, const Matrix& c, const std::optional<Matrix>& addend,
                       const Options& options) {
  size_t bytes = 0;
  call_matmul(tuned_matmul_workspace_bytes, a, b, c, addend, options, &bytes);
  return bytes;
}

nb::tuple to_python(const tuned_choice& choice) {
  return nb::make_tuple(choice.origin, choice.variant, choice.device, choice.reason, choice.time_us,
                        choice.workspace_bytes);
}

nb::tuple explain(const Operand& a, const Operand& b, const Matrix& c, const std::optional<Matrix>& addend,
                  const Options& options) {
  tuned_choice choice{};
  choice.struct_size = sizeof choice;
  call_matmul(tuned_matmul_explain, a, b, c, addend, options, &choice);
  return to_python(choice);
}

/// Calls the plain or the wide one of two functions, which take `results` after the options.
template <class Plain, class Wide, class... Results>
void call_multiply(Plain plain, Wide wide, const Arrays& arrays, const MultiplyOptions& given, Results*... results) {
  const tuned_multiply_options options{sizeof options, std::get<0>(given), pointer(std::get<1>(given)),
                                       c_string(std::get<2>(given))};
  const auto function = [&] {
    const auto& [dtype, count, x, y, outputs] = arrays;
    void* first = pointer(outputs.at(0));
    if (outputs.size() == 1) return plain(nullptr, dtype, pointer(x), pointer(y), first, count, &options, results...);
    return wide(nullptr, dtype, pointer(x), pointer(y), first, pointer(outputs[1]), count, &options, results...);
  };
  call(function, options.variant != nullptr);
}

void multiply(const Arrays& arrays, const MultiplyOptions& options) {
  call_multiply(tuned_multiply, tuned_multiply_wide, arrays, options);
}

nb::tuple explain_multiply(const Arrays& arrays, const MultiplyOptions& options) {
  tuned_choice choice{};
  choice.struct_size = sizeof choice;
  call_multiply(tuned_multiply_explain, tuned_multiply_wide_explain, arrays, options, &choice);
  return to_python(choice);
}

template <auto kRefresh>
void refresh(const Handle& handle, int64_t first, int64_t count, Address stream) {
  call([&] { return kRefresh(handle.get(), first, count, pointer(stream)); });
}

int32_t to_switch(std::optional<bool> on) {
  if (!on) return TUNED_SWITCH_DEFAULT;
  return *on ? TUNED_SWITCH_ON : TUNED_SWITCH_OFF;
}

void configure(int32_t mode, const nb::bytes& database, const std::vector<nb::bytes>& shipped,
               const std::string& variant, std::optional<size_t> workspace_limit_bytes, std::optional<bool> check,
               std::optional<bool> log, std::optional<bool> stored_cubins) {
  std::vector<const char*> paths;
  for (const nb::bytes& path : shipped) {
    if (const char* text = c_string(path)) paths.push_back(text);
  }
  const tuned_settings settings{.struct_size = sizeof(tuned_settings),
                                .mode = mode,
                                .database = c_string(database),
                                .shipped = paths.empty() ? nullptr : paths.data(),
                                .shipped_count = paths.size(),
                                .variant = c_string(variant),
                                .workspace_limit_bytes = workspace_limit_bytes ? &*workspace_limit_bytes : nullptr,
                                .check = to_switch(check),
                                .log = to_switch(log),
                                .stored_cubins = to_switch(stored_cubins)};
  call([&] { return tuned_configure(nullptr, &settings); });
}

}  // namespace

NB_MODULE(_native, module) {
  const nb::exception<Failure> error(module, "Error", PyExc_RuntimeError);
  nb::class_<Handle>(module, "Handle")
      .def(nb::init<const Matrix&>())
      .def("refresh_rows", refresh<tuned_prepared_refresh_rows>)
      .def("refresh_cols", refresh<tuned_prepared_refresh_cols>)
      .def("memory_bytes", [](const Handle& handle) { return tuned_prepared_memory_bytes(handle.get()); });

  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  module.def("matmul", matmul, any, any, any, optional, any);
  module.def("workspace_bytes", workspace_bytes, any, any, any, optional, any);
  module.def("explain", explain, any, any, any, optional, any);
  module.def("multiply", multiply);
  module.def("explain_multiply", explain_multiply);
  module.def("configure", configure, any, any, any, any, optional, optional, optional, optional);
  module.def("release_memory", [] { call([] { return tuned_release_memory(nullptr); }); });
  module.def("version", tuned_version);
}
