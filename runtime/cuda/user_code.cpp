#include "cuda/user_code.hpp"

#include <algorithm>
#include <bit>
#include <cstring>

#include "base/error.hpp"
#include "base/text.hpp"
#include "cuda/libraries.hpp"
#include "cuda/nvrtc.hpp"
#include "cuda/ptx.hpp"

namespace tuned::internal::cuda {
namespace {

/// Whether it is the symbol of a variable of that name, in any namespace.
bool is_symbol_of(std::string_view symbol, const std::string& name) {
  return symbol == name || symbol.ends_with(fmt::format("{}{}E", name.size(), name));
}

}  // namespace

std::vector<std::string> options_of(const UserBuild& build) {
  static const auto& found = *new std::vector(toolkit_header_folders(nvrtc().folder, nvrtc().major));
  std::vector<std::string> options = build.options;
  for (const auto* folders : {&build.toolkit_folders, &found}) {
    for (const std::string& folder : *folders) options.push_back("-I" + folder);
  }
  return options;
}

std::vector<std::string> name_expressions(const KernelSource& source) {
  std::vector<std::string> names;
  names.reserve(source.user->symbols.size() + 2);
  for (const std::string& symbol : source.user->symbols) names.push_back("&" + symbol);
  names.push_back(fmt::format("&{}", UserBuild::kParameterTypes));
  names.push_back(source.entry);
  return names;
}

void append_symbols(std::string& image, std::span<const std::string> symbols) {
  for (const std::string& symbol : symbols) image += '\0' + symbol;
}

std::vector<std::string> symbols_in(const KernelSource& source, std::string_view image) {
  std::vector<std::string> symbols(name_expressions(source).size());
  for (std::size_t index = symbols.size(); index-- > 0;) {
    const std::size_t null = image.rfind('\0');
    symbols[index] = image.substr(null + 1);
    image = image.substr(0, null);
  }
  return symbols;
}

std::vector<int> parameter_types_in(std::span<const std::string> symbols) {
  constexpr std::string_view kLiteral = "Li";  // as template arguments are mangled
  const std::string_view symbol = symbols[symbols.size() - 2];
  std::vector<int> types;
  for (std::size_t at = symbol.find(kLiteral); at != std::string_view::npos; at = symbol.find(kLiteral, at + 1)) {
    types.push_back(static_cast<int>(leading_number(symbol.substr(at + kLiteral.size())).value_or(0)));
  }
  return types;
}

uint64_t number_as(DType type, DType given, const void* number, std::size_t parameter, std::string_view entry) {
  uint64_t bits = 0;
  std::memcpy(&bits, number, sizeof bits);
  const Int128 whole = given == DType::int64 ? Int128{static_cast<int64_t>(bits)} : Int128{bits};
  const double real = given == DType::float64 ? std::bit_cast<double>(bits) : static_cast<double>(whole);
  if (type == DType::float64) return std::bit_cast<uint64_t>(real);
  if (type == DType::float32) return std::bit_cast<uint32_t>(static_cast<float>(real));
  const Int128 end = Int128{1} << value_bits(type);
  if (whole < end && whole >= (is_signed(type) ? -end : 0)) return bits;
  fail(ErrorCode::invalid_argument, "parameter {} of {} has the type {}, which cannot hold {}", parameter, entry,
       name_of(type), whole);
}

void refuse_hazards(const KernelSource& source, std::string_view ptx, std::span<const std::string> symbols) {
  constexpr ErrorCode kCode = ErrorCode::compile_error;
  const MemoryUse use = memory_use(ptx, symbols.back());
  for (const std::string_view constant : use.blank_constants) {
    const auto is_its_name = [&](const std::string& name) { return is_symbol_of(constant, name); };
    if (std::ranges::count(symbols, constant) != 0 || std::ranges::any_of(source.user->initialised, is_its_name))
      continue;
    fail(kCode, "{} reads the __constant__ variable {}, which has no value; pass it as a symbol", source.entry,
         constant);
  }
  if (use.writes_surface) fail(kCode, "{} writes to a surface, which tuning cannot copy", source.entry);
  if (source.most_access_bytes && use.widest_access_bytes > *source.most_access_bytes) {
    fail(kCode, "{} moves {} bytes at once, and a buffer is aligned to {} only", source.entry, use.widest_access_bytes,
         *source.most_access_bytes);
  }
}

}  // namespace tuned::internal::cuda
