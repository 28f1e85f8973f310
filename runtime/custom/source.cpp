#include "custom/source.hpp"

#include <fmt/core.h>

#include <algorithm>

namespace tuned::internal::custom {
namespace {

/// It comes first, where the user's macros and constants cannot reach it.
constexpr std::string_view kPrelude = R"(namespace tuned_signature {
// The size of an integer, the negated size of a float, and 0 for any other type.
template <class T> constexpr int kNumber = 0;
#define TUNED_INTEGER(T) \
  template <> constexpr int kNumber<signed T> = sizeof(T); \
  template <> constexpr int kNumber<unsigned T> = sizeof(T);
TUNED_INTEGER(char) TUNED_INTEGER(short) TUNED_INTEGER(int) TUNED_INTEGER(long) TUNED_INTEGER(long long)
#undef TUNED_INTEGER
template <> constexpr int kNumber<float> = -4;
template <> constexpr int kNumber<double> = -8;
template <class T> constexpr int kNumber<const T> = kNumber<T>;
template <class T> constexpr bool kIsConst = false;
template <class T> constexpr bool kIsConst<const T> = true;
template <class T> constexpr bool is_like(int number) { return number == 0 || kNumber<T> == 0 || kNumber<T> == number; }

template <class T> struct Parameter {
  static constexpr bool tuned_is_value(int number, int bytes) { return is_like<T>(number) && sizeof(T) == bytes; }
  static constexpr bool tuned_is_buffer(int, bool) { return false; }
};
template <class T> struct Parameter<T*> {
  static constexpr bool tuned_is_value(int, int) { return false; }
  static constexpr bool tuned_is_buffer(int number, bool written) { return is_like<T>(number) && (written || kIsConst<T>); }
};
template <class T> struct Parameter<T* __restrict__> : Parameter<T*> {};

template <int kIndex, class F> struct At {  // past the last, where the count is the fault to report
  static constexpr bool tuned_is_value(int, int) { return true; }
  static constexpr bool tuned_is_buffer(int, bool) { return true; }
};
template <int kIndex, class T, class... Rest> struct At<kIndex, void (*)(T, Rest...)> : At<kIndex - 1, void (*)(Rest...)> {};
template <class T, class... Rest> struct At<0, void (*)(T, Rest...)> : Parameter<T> {};
template <class... T> constexpr int count(void (*)(T...)) { return sizeof...(T); }
template <class... T> auto plain(void (*)(T...)) -> void (*)(T...);
template <int kIndex, class F> using tuned_at = At<kIndex, decltype(plain(F()))>;
template <class F> constexpr int tuned_count = count(F());
}
)";

/// As kNumber has it.
int number_of(const Parameter& parameter) {
  if (!parameter.type) return 0;
  return is_integer(*parameter.type) ? size_bytes(*parameter.type)
         : parameter.bytes == 2      ? 0
                                     : -size_bytes(*parameter.type);
}

std::string assertion(const Parameter& parameter, std::size_t index, std::string_view function) {
  const std::string subject = fmt::format("tuned_signature::tuned_at<{}, decltype(&{})>", index, function);
  if (!parameter.is_buffer()) {
    return fmt::format(
        "static_assert({}::tuned_is_value({}, {}), \"parameter {} of {} is declared as a value of {}\");\n", subject,
        number_of(parameter), parameter.bytes, index, function, parameter.type_name());
  }
  return fmt::format(
      "static_assert({}::tuned_is_buffer({}, {}), \"parameter {} of {} is declared as a pointer to {}{}\");\n", subject,
      number_of(parameter), parameter.is_written(), index, function, parameter.is_written() ? "" : "const ",
      parameter.type_name());
}

/// Without its folder, so that a program which moves keeps its results; and fit for a string literal.
std::string file_name(const Declaration& declaration) {
  if (declaration.file.empty()) return declaration.name + ".cu";
  std::string name = declaration.file.substr(declaration.file.rfind('/') + 1);
  std::ranges::replace_if(name, [](char c) { return c < ' ' || c > '~' || c == '"' || c == '\\'; }, '_');
  return name;
}

}  // namespace

KernelSource source_of(const Declaration& declaration, const Config& config) {
  std::string text(kPrelude);
  text += "#line 1 \"tunables\"\n";
  for (const auto& [name, value] : config.settings()) {
    text += fmt::format("[[maybe_unused]] constexpr int {} = {};\n", name, value);
  }
  // The empty line ends one that the source leaves open with a backslash.
  text += fmt::format("#line 1 \"{}\"\n{}\n\n#line 1 \"declaration\"\n", file_name(declaration), declaration.source);
  text += fmt::format(
      "static_assert(tuned_signature::tuned_count<decltype(&{0})> == {1}, \"{0} is declared with {1} parameters\");\n",
      declaration.function, declaration.parameters.size());
  for (std::size_t index = 0; index < declaration.parameters.size(); ++index) {
    text += assertion(declaration.parameters[index], index, declaration.function);
  }
  return {declaration.function, std::move(text), true};
}

}  // namespace tuned::internal::custom
