#include "fuzz/parsers.hpp"

#include <stdexcept>
#include <utility>

#include "api/operations.hpp"
#include "base/error.hpp"
#include "core/operation.hpp"
#include "workload/workload.hpp"

namespace tuned::internal::fuzz {
namespace {

void require(bool holds, std::string_view what) {
  if (!holds) throw std::logic_error(fmt::format("it does not read back the same: {}", what));
}

/// Whether the parser took the text. Any other error than a refusal is a fault.
template <class Parse>
bool accepts(const Parse& parse) {
  try {
    parse();
    return true;
  } catch (const Error& error) {
    if (error.code() != ErrorCode::invalid_argument && error.code() != ErrorCode::unsupported) throw;
    return false;
  }
}

void check_round_trips(const WorkloadEntry& entry) {
  const Problem& problem = entry.problem;
  const std::string json = workload_json(std::span(&entry, 1));
  require(parse_workload(json, built_in_operations()) == std::vector{entry}, json);
  require(parse_problem(*problem.operation, kind_text(problem), problem.extents) == problem, to_string(problem));
}

}  // namespace

int read_with_every_parser(std::string_view text) {
  std::vector<WorkloadEntry> entries;
  std::vector<Variant> variants;
  int takers = accepts([&] { entries = parse_workload(text, built_in_operations()); }) ? 1 : 0;
  const auto offer = [&](const auto& parse) { takers += accepts(parse) ? 1 : 0; };
  for (const Operation* operation : built_in_operations()) {
    offer([&] { variants.push_back(parse_variant(*operation, text)); });
    offer([&] { entries.push_back({parse_problem(*operation, text, {48, 32, 16, 1})}); });
    offer(
        [&] { entries.push_back({operation->parse({{"dtype", "int32"}, {"shape", plain_spelling("shape", text)}})}); });
    for (const Variant& variant : std::exchange(variants, {})) {
      require(parse_variant(*operation, to_string(variant)) == variant, to_string(variant));
    }
  }
  for (const WorkloadEntry& entry : entries) check_round_trips(entry);
  return takers;
}

}  // namespace tuned::internal::fuzz

// NOLINTNEXTLINE(readability-identifier-naming): libFuzzer's entry point
extern "C" int LLVMFuzzerTestOneInput(const char* data, std::size_t bytes) {
  tuned::internal::fuzz::read_with_every_parser({data, bytes});
  return 0;
}
