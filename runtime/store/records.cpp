#include "store/records.hpp"

#include <algorithm>
#include <charconv>
#include <ctime>
#include <limits>
#include <map>

#include "base/error.hpp"
#include "base/mutex.hpp"
#include "cache/digest.hpp"
#include "core/operation.hpp"
#include "core/problem_text.hpp"

namespace tuned::internal {
namespace {

constexpr std::string_view kVendorMark = "+vendor-";

/// A search digests hundreds of sources, which share a few long templates. Each of those has a constant address.
std::string template_digest(std::string_view text) {
  struct Digests {
    Mutex mutex;
    std::map<const void*, std::string> by_address;
  };
  static auto* const known = new Digests;  // leaked, for calls that are made at exit
  const std::scoped_lock lock(known->mutex);
  std::string& digest = known->by_address[text.data()];
  if (digest.empty()) digest = cache::Digest().add(without_layout(text)).hex();
  return digest;
}

std::string source_digest(const KernelSource& source) {
  cache::Digest digest;
  digest.add(source.entry).add(source.text);
  for (const std::string_view text : included_templates(source)) digest.add(template_digest(text));
  return digest.hex();
}

}  // namespace

bool is_provisional(const cache::Record& record) {
  const auto is_blurred = [](const cache::Candidate& each) { return each.note.ends_with(kBlurred); };
  return record.winner().note.starts_with(kInterim) || std::ranges::any_of(record.candidates, is_blurred);
}

std::string tuner_command(const DeviceInfo& device, std::string_view gpus, int usual_threads) {
  if (device.is_gpu()) return fmt::format("tuner --device {}", gpus);
  if (device.processors == usual_threads) return "tuner --device cpu";
  return fmt::format("TUNED_THREADS={} tuner --device cpu", device.processors);
}

cache::DeviceKey device_key(const DeviceInfo& device) {
  return {device.name, device.architecture, device.processors, device.shared_bytes};
}

DeviceInfo device_of(const cache::DeviceKey& key) {
  DeviceInfo device{key.name, key.architecture, std::max(key.processors, 1), key.shared_bytes};
  const std::string& target = key.architecture;
  if (target.starts_with("sm_")) std::from_chars(target.data() + 3, target.data() + target.size(), device.capability);
  return device;
}

cache::DeviceTraits device_traits(const DeviceInfo& device) {
  return {device.cache_bytes, device.clock_ghz, device.memory_gb_per_s, device.double_ratio};
}

DeviceInfo device_of(const cache::Record& record) {
  DeviceInfo device = device_of(record.device);
  device.cache_bytes = record.traits.cache_bytes;
  device.clock_ghz = record.traits.clock_ghz;
  device.memory_gb_per_s = record.traits.memory_gb_per_s;
  device.double_ratio = std::max(record.traits.double_ratio, 1);
  return device;
}

int64_t creation_time_us(int64_t earlier_us) {
  std::timespec now{};
  std::timespec_get(&now, TIME_UTC);
  const int64_t now_us = now.tv_sec * 1'000'000 + now.tv_nsec / 1000;
  return earlier_us == std::numeric_limits<int64_t>::max() ? now_us : std::max(now_us, earlier_us + 1);
}

cache::ProblemKey problem_key(const Problem& problem) {
  const Label label = problem.operation->label(problem);
  return {std::string(problem.operation->name()), kind_text(problem), problem.extents, label.dtype, label.shape};
}

std::string kernel_key(std::string_view target, const KernelSource& source) {
  return cache::Digest().add(target).add(source_digest(source)).hex();
}

std::string fingerprint(const Variant& variant, const Problem& problem, const DeviceInfo& device) {
  if (refusal(variant, problem, device)) return {};
  const auto plan = variant.strategy->plan(problem, device, variant.config, std::numeric_limits<int64_t>::max());
  if (!plan) return {};
  cache::Digest digest;
  digest.add(device.architecture).add(variant.strategy->revision());
  for (const KernelSource& source : plan->kernels) digest.add(source_digest(source));
  if (!plan->terms.empty()) digest.add(plan->terms);
  return digest.hex();
}

std::string vendor_mark(const VendorLibrary& library) { return fmt::format("{}{}", kVendorMark, library.version()); }

bool has_mark_of(std::string_view fingerprint, const VendorLibrary& library) {
  return fingerprint.ends_with(vendor_mark(library));
}

const cache::Candidate* best_own(const cache::Record& record, const Problem& problem, const DeviceInfo& device) {
  for (const cache::Candidate& candidate : record.candidates) {
    const auto variant = stored_variant(candidate.variant, problem, device);
    if (candidate.time_us && !(variant && variant->strategy->needs_vendor())) return &candidate;
  }
  return nullptr;
}

std::optional<Variant> stored_variant(std::string_view text, const Problem& problem, const DeviceInfo& device) {
  Variant variant;
  try {
    variant = parse_stored_variant(*problem.operation, text);
  } catch (const Error&) {
    return std::nullopt;
  }
  // Not under the catch, since this may call a user's function, whose failure is the caller's to see.
  if (!is_complete(variant) || refusal(variant, problem, device)) return std::nullopt;
  return variant;
}

bool is_stale(const cache::Candidate& candidate, const Problem& problem, const DeviceInfo& device) {
  const auto variant = stored_variant(candidate.variant, problem, device);
  const std::string digest = candidate.fingerprint.substr(0, candidate.fingerprint.find(kVendorMark));
  return !variant || digest.empty() || fingerprint(*variant, problem, device) != digest;
}

bool is_stale(const cache::Record& record, const Problem& problem, const DeviceInfo& device) {
  if (record.candidates.empty() || !record.winner().time_us || is_stale(record.winner(), problem, device)) return true;
  const cache::Candidate* own = best_own(record, problem, device);
  return own != nullptr && own != &record.winner() && is_stale(*own, problem, device);
}

}  // namespace tuned::internal
