// The module pytuned._native. _native.pyi names the fields of its tuples.
#include <nanobind/nanobind.h>
#include <nanobind/stl/optional.h>
#include <nanobind/stl/string.h>
#include <nanobind/stl/tuple.h>
#include <nanobind/stl/variant.h>
#include <nanobind/stl/vector.h>

#include "matmul.hpp"
#include "multiply.hpp"

namespace pytuned {
namespace {

using Switch = std::optional<bool>;
using Settings =
    std::tuple<int32_t, nb::bytes, std::vector<nb::bytes>, std::string, std::optional<size_t>, Switch, Switch, Switch>;

int32_t to_c(Switch on) {
  if (!on) return TUNED_SWITCH_DEFAULT;
  return *on ? TUNED_SWITCH_ON : TUNED_SWITCH_OFF;
}

template <class Function>
void call_with_settings(const Settings& given, const Function& function) {
  const auto& [mode, database, shipped, variant, workspace_limit_bytes, checks, logs, stored_cubins] = given;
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
                                .check = to_c(checks),
                                .log = to_c(logs),
                                .stored_cubins = to_c(stored_cubins),
                                .log_callback = nullptr,
                                .log_context = nullptr,
                                .log_release = nullptr};
  call([&] { return function(&settings); });
}

Runtime create_runtime(const Settings& given) {
  tuned_runtime* created = nullptr;
  call_with_settings(given, [&](const tuned_settings* settings) { return tuned_runtime_create(settings, &created); });
  return {decltype(Runtime::owned)(created)};
}

void configure(const Runtime& runtime, const Settings& given) {
  call_with_settings(given, [&](const tuned_settings* settings) { return tuned_configure(runtime.get(), settings); });
}

void calibrate(const Runtime& runtime, const std::string& workload, int32_t device, bool force, bool exhaustive) {
  const tuned_calibrate_options options{sizeof options, device, force ? 1 : 0, exhaustive ? 1 : 0};
  call([&] { return tuned_calibrate(runtime.get(), workload.c_str(), &options); });
}

const char* misses(const Runtime& runtime) {
  const char* json = nullptr;
  call([&] { return tuned_misses(runtime.get(), &json); });
  return json;
}

const char* load_workload(const nb::bytes& path) {
  const char* name = c_string(path);
  const char* json = nullptr;
  call([&] { return tuned_load_workload(name, &json); });
  return json;
}

template <auto kRefresh>
void refresh(const Prepared& prepared, int64_t first, int64_t count, Address stream) {
  call([&] { return kRefresh(prepared.get(), first, count, pointer(stream)); });
}

void require_gpu() {
  call([] { return tuned_gpu_count() > 0 ? TUNED_OK : TUNED_NO_DEVICE; });
}

void raise_failure(const std::exception_ptr& thrown, void* type) {
  try {
    std::rethrow_exception(thrown);
  } catch (const Failure& failure) {
    const std::string text = failure.what();
    const nb::object message = nb::steal(PyUnicode_DecodeUTF8(text.data(), std::ssize(text), "replace"));
    const nb::object error = nb::handle(static_cast<PyObject*>(type))(message);
    error.attr("code") = failure.code();
    PyErr_SetObject(static_cast<PyObject*>(type), error.ptr());
  }
}

void define(nb::module_& module) {
  nb::set_leak_warnings(false);  // other libraries keep objects alive at exit, and a user can do nothing about it
  const nb::exception<Failure> error(module, "Error", PyExc_RuntimeError);
  nb::register_exception_translator(raise_failure, error.ptr());
  nb::class_<Layout>(module, "Layout")
      .def(nb::init<int32_t, int64_t, Address, Shape, Shape>())
      .def_static("from_dlpack", Layout::from_dlpack)
      .def_ro("dtype", &Layout::dtype)
      .def_ro("item_bytes", &Layout::item_bytes)
      .def_ro("address", &Layout::address)
      .def_ro("strides", &Layout::strides)
      .def("size", &Layout::size)
      .def("is_aligned", &Layout::is_aligned)
      .def("is_dense", &Layout::is_dense)
      .def("may_overlap_itself", &Layout::may_overlap_itself);

  nb::class_<Runtime>(module, "Runtime")
      .def(nb::init<>())
      .def_static("create", create_runtime)
      .def("configure", configure)
      .def("calibrate", calibrate)
      .def("misses", misses)
      .def("release_memory", [](const Runtime& runtime) { call([&] { return tuned_release_memory(runtime.get()); }); });

  nb::class_<Prepared>(module, "Prepared")
      .def(nb::init<const Layout&>())
      .def("refresh_rows", refresh<tuned_prepared_refresh_rows>)
      .def("refresh_cols", refresh<tuned_prepared_refresh_cols>)
      .def("memory_bytes", [](const Prepared& prepared) { return tuned_prepared_memory_bytes(prepared.get()); });

  const auto any = nb::arg();
  const auto optional = nb::arg().none();
  nb::class_<Matmul>(module, "Matmul")
      .def(nb::init<nb::object, const Matmul::Operand&, const Matmul::Operand&, nb::handle, nb::handle, int32_t,
                    Address, std::optional<Matmul::Options>>(),
           any, any, any, optional, optional, any, any, optional)
      .def("run", &Matmul::run)
      .def("workspace_bytes", &Matmul::workspace_bytes)
      .def("explain", &Matmul::explain);

  nb::class_<Multiply>(module, "Multiply")
      .def(nb::init<Layout, const Layout&, const std::vector<Layout>&, Multiply::Options>())
      .def("run", &Multiply::run)
      .def("explain", &Multiply::explain);

  module.def("load_workload", load_workload);
  module.def("require_gpu", require_gpu);
  module.def("version", tuned_version);
}

}  // namespace
}  // namespace pytuned

NB_MODULE(_native, module) { pytuned::define(module); }
