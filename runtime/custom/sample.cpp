#include "custom/sample.hpp"

#include <cstring>

#include "check/values.hpp"

namespace tuned::internal::custom {
namespace {

Word bits_at(const void* element, std::size_t bytes) {
  Word bits = 0;
  std::memcpy(&bits, element, bytes);
  return bits;
}

double real_of(Word bits, DType type) {
  return kernels::real_from_bits(bits, size_bytes(type), type == DType::bfloat16);
}

Word bits_of(double value, DType type) {
  const auto single = static_cast<float>(value);
  switch (type) {
    case DType::float16: return kernels::f16(single).bits;
    case DType::bfloat16: return kernels::bf16(single).bits;
    case DType::float32: return kernels::bits_as<kernels::u32>(single);
    default: return kernels::bits_as<Word>(value);
  }
}

/// A float keeps its sign and shrinks, or comes to lie between 0 and 1, so that it stays within most functions'
/// domains.
Word varied_float(Word bits, DType type, Random& random) {
  const double share = 0.25 + static_cast<double>(random.below(640)) / 1024;
  const double value = real_of(bits, type);
  return bits_of(value == 0 ? share : value * share, type);
}

/// All but 0 shrink, so that an index or a length stays within its range, and a flag stays a flag.
Word varied_integer(Word bits, DType type, Random& random) {
  if (random.below(2) == 0) return bits;
  const bool is_negative = is_signed(type) && static_cast<int64_t>(extended(bits, size_bits(type), true)) < 0;
  return bits == 0 || is_negative ? bits + 1 : bits - 1;
}

/// 0, -1 and the largest integer often mean "none", which a kernel may count on.
bool is_marker(Word bits, DType type) { return bits == 0 || (~bits << (65 - size_bits(type))) == 0; }

bool is_neutral(Word bits, DType type) { return real_of(bits, type) == 0 || real_of(bits, type) == 1; }

}  // namespace

Sample::Sample(const Site& site)
    : site_(site),
      values_(site.given.values.begin(), site.given.values.end()),
      start_{site.callers_places()},
      symbols_on_gpu_(site.given.symbols_on_gpu) {}

void Sample::vary_gently(Comparer& comparer) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const Parameter& parameter = site_.declaration.parameters[index];
    if (!parameter.is_float() || parameter.is_buffer() || !parameter.is_passed()) continue;
    const Word bits = bits_at(values_[index].data, parameter.bytes);
    const DType type = parameter.type.value();
    if (is_neutral(bits, type)) values_[index].data = &numbers_.emplace_back(varied_float(bits, type, random_));
  }
  const bool has_own_comparison = site_.declaration.compare != nullptr;
  vary_buffers(comparer, [&](const Parameter& parameter, const tuned_argument& buffer) {
    if (parameter.is_written() && (!parameter.is_checked() || has_own_comparison)) return false;
    if (parameter.is_float()) return true;
    constexpr std::size_t kLeastData = 32;  // fewer integers are settings, such as strides
    return buffer.bytes >= kLeastData * parameter.bytes &&
           !is_marker(first_of(parameter, buffer), parameter.type.value());
  });
}

void Sample::vary_symbols(Comparer& comparer) {
  for (std::size_t index = 0; index < values_.size(); ++index) {
    const Parameter& parameter = site_.declaration.parameters[index];
    if (parameter.role != TUNED_ROLE_SYMBOL || !parameter.is_float() || values_[index].bytes == 0) continue;
    Allocation copy = copy_of_symbol(index);
    if (!is_dull(comparer, parameter, {copy.get(), values_[index].bytes})) continue;
    vary(parameter, copy.get(), values_[index].bytes);
    values_[index].data = start_.owned.emplace_back(std::move(copy)).get();
    symbols_on_gpu_[index] = true;
  }
}

void Sample::vary_the_rest(Comparer& comparer) {
  vary_buffers(comparer, [](const Parameter& parameter, const tuned_argument&) {
    return parameter.role != TUNED_ROLE_UNCHECKED;
  });
}

std::optional<std::size_t> Sample::blank_input(Comparer& comparer) const {
  const std::vector<tuned_argument> buffers = site_.rebased(values_, start_.places);
  for (std::size_t index = 0; index < buffers.size(); ++index) {
    const Parameter& parameter = site_.declaration.parameters[index];
    const bool is_integer_symbol = parameter.role == TUNED_ROLE_SYMBOL && !parameter.is_float();
    if ((parameter.role != TUNED_ROLE_IN && !is_integer_symbol) || buffers[index].bytes <= parameter.bytes) continue;
    const Allocation copy = is_integer_symbol ? copy_of_symbol(index) : nullptr;
    const auto* first = is_integer_symbol ? copy.get() : static_cast<const std::byte*>(buffers[index].data);
    if (comparer.run(comparison_of_bytes(first, nullptr, buffers[index].bytes)).different == 0) return index;
  }
  return std::nullopt;
}

Allocation Sample::copy_of_symbol(std::size_t index) const {
  const auto bytes = static_cast<int64_t>(values_[index].bytes);
  Allocation copy = allocate(site_.device, bytes);
  symbols_on_gpu_[index] ? site_.device.copy(copy.get(), values_[index].data, bytes, site_.stream)
                         : site_.device.upload(copy.get(), values_[index].data, bytes, site_.stream);
  return copy;
}

void Sample::vary_buffers(Comparer& comparer, const Filter& is_chosen) {
  for (std::size_t region = 0; region < site_.regions.size(); ++region) {
    for (const std::size_t index : site_.regions[region].members) {
      const Parameter& parameter = site_.declaration.parameters[index];
      const tuned_argument buffer = site_.rebased(values_, start_.places)[index];
      if (parameter.role == TUNED_ROLE_OUT || !parameter.type || buffer.bytes == 0) continue;
      if (!is_chosen(parameter, buffer) || !is_dull(comparer, parameter, buffer)) continue;

      std::byte* copy = start_.keep(site_, region, start_.places[region]);
      vary(parameter, copy + site_.regions[region].offset_of(values_[index].data), values_[index].bytes);
    }
  }
}

void Sample::vary(const Parameter& parameter, std::byte* buffer, std::size_t bytes) {
  std::vector<std::byte> elements(bytes);
  site_.device.download(elements.data(), buffer, std::ssize(elements), site_.stream);
  const auto varied = parameter.is_float() ? varied_float : varied_integer;
  for (std::size_t at = 0; at < bytes; at += parameter.bytes) {
    const Word bits = varied(bits_at(&elements[at], parameter.bytes), parameter.type.value(), random_);
    std::memcpy(&elements[at], &bits, parameter.bytes);
  }
  site_.device.upload(buffer, elements.data(), std::ssize(elements), site_.stream);
}

bool Sample::is_dull(Comparer& comparer, const Parameter& parameter, const tuned_argument& buffer) const {
  if (buffer.bytes > parameter.bytes) {
    const Comparison neighbours = comparison_of_neighbours(parameter, buffer);
    return comparer.run(neighbours).different <= (parameter.is_float() ? neighbours.count / 2 : 0);
  }
  // A lone element is a factor, or else a count or a total, which need no help.
  return parameter.is_float() && is_neutral(first_of(parameter, buffer), parameter.type.value());
}

kernels::u64 Sample::first_of(const Parameter& parameter, const tuned_argument& buffer) const {
  Word bits = 0;
  site_.device.download(&bits, buffer.data, static_cast<int64_t>(parameter.bytes), site_.stream);
  return bits;
}

Comparison comparison_of_neighbours(const Parameter& parameter, const tuned_argument& buffer) {
  const auto* first = static_cast<const std::byte*>(buffer.data);
  return comparison_of(parameter, first + parameter.bytes, first, buffer.bytes - parameter.bytes);
}

}  // namespace tuned::internal::custom
