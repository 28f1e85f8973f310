#include <tuned/kernel.h>

#include "api/call.hpp"
#include "base/text_file.hpp"
#include "custom/operation.hpp"

using namespace tuned::internal;

struct tuned_kernel {
  std::shared_ptr<const custom::Declaration> declaration;
  std::shared_ptr<const Operation> operation;
};

namespace tuned::internal::custom {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;

std::string text_or_empty(const char* text) { return text != nullptr ? text : ""; }

template <class T>
std::span<const T> array_of(const T* first, std::size_t count, std::size_t most, std::string_view name) {
  if (count > most) fail(kInvalid, "the limit is {} {}, and there are {}", most, name, count);
  if (first == nullptr && count != 0) fail(kInvalid, "the {} {} are at a null pointer", count, name);
  return {first, count};
}

/// The caller's struct may be shorter or longer than ours, so its struct_size is the stride.
template <class Struct>
std::vector<Struct> read_structs(const Struct* first, std::size_t count, std::size_t most, std::string_view name) {
  std::vector<Struct> structs;
  if (array_of(first, count, most, name).empty()) return structs;
  const std::size_t stride = size_of_struct(first, name);
  for (std::size_t index = 0; index < count; ++index) {
    const auto* one = reinterpret_cast<const Struct*>(reinterpret_cast<const std::byte*>(first) + index * stride);
    if (one->struct_size != stride) {
      fail(kInvalid, "the {} differ in struct_size: {} and {}", name, stride, one->struct_size);
    }
    structs.push_back(read_struct(one, name));
  }
  return structs;
}

Parameter parameter_of(const tuned_parameter& given) {
  if (given.role < TUNED_ROLE_VALUE || given.role > TUNED_ROLE_UNCHECKED)
    fail(kInvalid, "the role {} is unknown", given.role);
  const auto role = static_cast<tuned_role>(given.role);
  if (given.dtype == 0) return {role, std::nullopt, given.bytes};
  const DType type = dtype_of_code(given.dtype, "a parameter");
  return {role, type, static_cast<std::size_t>(size_bytes(type))};
}

std::string read_source(const std::string& path) {
  try {
    return to_utf8(read_bytes(path, kMostSourceBytes));
  } catch (const Error& error) {
    fail(error.code(), "cannot read the kernel '{}': {}", path, error.what());
  }
}

Declaration declaration_of(const tuned_kernel_declaration& given) {
  Declaration declaration{text_or_empty(given.name),
                          text_or_empty(given.source),
                          text_or_empty(given.file),
                          text_or_empty(given.function),
                          {},
                          {},
                          given.context,
                          given.allows,
                          given.geometry,
                          given.reference,
                          given.tolerance != nullptr ? std::optional(*given.tolerance) : std::nullopt,
                          given.absolute_tolerance};
  if (declaration.function.empty()) declaration.function = declaration.name;
  if (!declaration.file.empty()) {
    if (!declaration.source.empty()) fail(kInvalid, "give a source or the file '{}', not both", declaration.file);
    declaration.source = read_source(declaration.file);
  }
  for (const auto& one : read_structs(given.tunables, given.tunable_count, kMostTunables, "tunables")) {
    const auto values = array_of(one.values, one.value_count, kMostValues, "values of a tunable");
    declaration.tunables.push_back({text_or_empty(one.name), {values.begin(), values.end()}});
  }
  for (const auto& one : read_structs(given.parameters, given.parameter_count, kMostParameters, "parameters")) {
    declaration.parameters.push_back(parameter_of(one));
  }
  declaration.validate();
  return declaration;
}

/// One validated launch.
class KernelCall {
 public:
  KernelCall(const tuned_kernel* kernel, const tuned_argument* arguments, std::size_t count,
             const tuned_launch_options* options)
      : declaration_(*non_null(kernel, "the kernel")->declaration),
        options_(read_optional_struct(options, "the options")),
        problem_{kernel->operation.get(),
                 {},
                 declaration_.extents_of(array_of(arguments, count, kMostParameters, "arguments"))},
        arguments_(declaration_.parameters, {arguments, count}) {}

  /// Only the geometry can tell that there is nothing to do.
  static bool empty() { return false; }
  [[nodiscard]] Stream stream() const { return options_.stream; }

  [[nodiscard]] Placement placement() const {
    Placement placement(stream());
    for (std::size_t index = 0; index < arguments_.values.size(); ++index) {
      const tuned_argument& argument = arguments_.values[index];
      if (!declaration_.parameters[index].is_buffer() || argument.bytes == 0) continue;
      const cuda::Location location = cuda::locate(argument.data);
      if (location.space == cuda::Location::Space::host || location.space == cuda::Location::Space::pinned) {
        fail(kInvalid, "argument {} of {} is in host memory; a kernel's buffers are on a GPU", index,
             declaration_.name);
      }
      placement.add("a buffer", location);
    }
    return placement;
  }

  void run(Dispatcher& dispatcher, Device& device) const {
    static_cast<void>(dispatcher.run(device, bind()));  // it has no operand to pack
  }

  Choice explain(Dispatcher& dispatcher, Device& device) const { return dispatcher.explain(device, bind()); }

  [[nodiscard]] Call bind() const {
    Call call;
    call.problem = problem_;
    call.arguments = &arguments_;
    call.stream = stream();
    if (options_.variant != nullptr) call.variant = options_.variant;
    return call;
  }

  void calibrate(Dispatcher& dispatcher, Device& device) const {
    if (device.is_capturing(stream())) fail(kInvalid, "{} cannot be calibrated under graph capture", declaration_.name);
    device.synchronize(stream());  // the buffers are copied on another
    dispatcher.calibrate(device, problem_, {.force = options_.force != 0, .arguments = &arguments_});
  }

 private:
  const Declaration& declaration_;
  tuned_launch_options options_;
  Problem problem_;
  Arguments arguments_;
};

}  // namespace
}  // namespace tuned::internal::custom

tuned_status tuned_kernel_create(const tuned_kernel_declaration* declaration, tuned_kernel** kernel) {
  return guarded([&] {
    non_null(kernel, "the place for the kernel");
    const auto own =
        std::make_shared<custom::Declaration>(custom::declaration_of(read_struct(declaration, "the declaration")));
    *kernel = new tuned_kernel{own, custom::make_operation(own)};
  });
}

void tuned_kernel_destroy(tuned_kernel* kernel) { delete kernel; }

tuned_status tuned_kernel_launch(tuned_runtime* runtime, const tuned_kernel* kernel, const tuned_argument* arguments,
                                 size_t count, const tuned_launch_options* options) {
  return guarded([&] { run_call(runtime, custom::KernelCall(kernel, arguments, count, options)); });
}

tuned_status tuned_kernel_calibrate(tuned_runtime* runtime, const tuned_kernel* kernel, const tuned_argument* arguments,
                                    size_t count, const tuned_launch_options* options) {
  return guarded([&] {
    const custom::KernelCall call(kernel, arguments, count, options);
    on_device(runtime, call.placement(),
              [&](Dispatcher& dispatcher, Device& device) { call.calibrate(dispatcher, device); });
  });
}

tuned_status tuned_kernel_explain(tuned_runtime* runtime, const tuned_kernel* kernel, const tuned_argument* arguments,
                                  size_t count, const tuned_launch_options* options, tuned_choice* choice) {
  return guarded([&] { explain_call(runtime, custom::KernelCall(kernel, arguments, count, options), choice); });
}
