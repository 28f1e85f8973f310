#include "multiply/request.hpp"

#include <algorithm>

#include "base/error.hpp"

namespace tuned::internal::multiply {
namespace {

constexpr ErrorCode kInvalid = ErrorCode::invalid_argument;
constexpr int64_t kMostArrayBytes = int64_t{1} << 56;
constexpr std::size_t kInputs = 2;

uint64_t address_of(const NamedArray& array) { return reinterpret_cast<std::uintptr_t>(array.data); }

void check_address(const NamedArray& array, DType type, int64_t count) {
  if (array.data == nullptr) fail(kInvalid, "{} is a null pointer, but the count is {}", array.name, count);
  if (address_of(array) % size_bytes(type) != 0) {
    fail(kInvalid, "{} is at {:#x}, which is not aligned for {}", array.name, address_of(array), name_of(type));
  }
  if (count > kMostArrayBytes / size_bytes(type) ||
      ~address_of(array) < static_cast<uint64_t>(count) * size_bytes(type)) {
    fail(kInvalid, "{} overflows the address space: it has {} elements of {}", array.name, count, name_of(type));
  }
}

void check_overlap(const NamedArray& output, const NamedArray& other, bool may_be_same, uint64_t bytes) {
  const uint64_t distance =
      std::max(address_of(output), address_of(other)) - std::min(address_of(output), address_of(other));
  if (distance >= bytes || (distance == 0 && may_be_same)) return;
  fail(kInvalid, "{} overlaps {}: they have {} bytes each, and start {} bytes apart; they must {}", output.name,
       other.name, bytes, distance, may_be_same ? "be the same array or lie apart" : "lie apart");
}

/// Checks the arrays, and tells whether they are shifted against each other.
bool check_arrays(const Request& request) {
  const auto arrays = request.named_arrays();
  bool shifted = false;
  for (std::size_t at = 0; at < arrays.size(); ++at) {
    if (arrays[at].name.empty()) continue;
    check_address(arrays[at], request.type, request.count);
    shifted = shifted || (address_of(arrays[at]) - address_of(arrays[0])) % 16 != 0;
    for (std::size_t other = 0; at >= kInputs && other < at; ++other) {
      if (arrays[other].name.empty()) continue;
      check_overlap(arrays[at], arrays[other], other < kInputs, request.count * size_bytes(request.type));
    }
  }
  return shifted;
}

}  // namespace

std::array<NamedArray, 4> Request::named_arrays() const {
  const std::string_view low_name = !wide ? "out" : low != nullptr ? "low" : "";
  return {{{"x", x}, {"y", y}, {low_name, low}, {high != nullptr ? "high" : "", high}}};
}

std::optional<Canonical> canonicalize(const Request& request) {
  const auto& [type, x, y, low, high, count, modulus, wide] = request;
  if (count < 0) fail(kInvalid, "the count is negative: {}", count);
  MultiplyKind kind = make_kind(type, wide ? Result::both : Result::low, modulus, false);
  if (count == 0) return std::nullopt;
  if (wide && low == nullptr && high == nullptr)
    fail(kInvalid, "low and high are both null, but the count is {}", count);
  if (wide && (low == nullptr || high == nullptr)) kind.result = low == nullptr ? Result::high : Result::low;
  kind.shifted = check_arrays(request);
  return Canonical{make_problem(kind, count),
                   {x, y, low != nullptr ? low : high, low != nullptr ? high : nullptr, count,
                    modulus != 0 ? kernels::make_divisor(modulus) : kernels::Divisor{}}};
}

}  // namespace tuned::internal::multiply
