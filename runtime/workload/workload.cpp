#include "workload/workload.hpp"

#include <algorithm>
#include <limits>
#include <map>
#include <nlohmann/json.hpp>
#include <system_error>

#include "base/error.hpp"
#include "base/text.hpp"
#include "base/text_file.hpp"
#include "core/operation.hpp"
#include "workload/json.hpp"

namespace tuned::internal {
namespace {

std::optional<int64_t> to_integer(std::string_view text) {
  if (text.starts_with('+')) text.remove_prefix(1);
  return to_number<int64_t>(text);
}

/// The digits of a whole number that is written as "1024.0" or "1e3"; any other text as it is. That includes "1.000",
/// which is a thousand to many people, and long numbers with an exponent, which a program has probably rounded.
std::string plain_number(std::string_view text) {
  const std::size_t e = std::min(text.find('e'), text.size());
  const std::size_t point = std::min(text.find('.'), e);
  const std::string_view fraction = point < e ? text.substr(point + 1, e - point - 1) : "";
  std::string digits = fmt::format("{}{}", text.substr(0, point), fraction);
  const std::optional<int64_t> exponent = e < text.size() ? to_integer(text.substr(e + 1)) : 0;
  const bool may_be_thousands = e == text.size() && point <= 3 && fraction.size() == 3;
  if (point == text.size() || point == 0 || digits.find_first_not_of("0123456789") != std::string::npos || !exponent ||
      *exponent < -99 || *exponent > 99 || may_be_thousands) {
    return std::string(text);
  }

  digits.erase(0, digits.find_first_not_of('0'));
  if (digits.empty()) return "0";
  int64_t zeros = *exponent - std::ssize(fraction);
  for (; zeros < 0 && digits.ends_with('0'); ++zeros) digits.pop_back();
  if (zeros < 0) return std::string(text);
  digits.append(static_cast<std::size_t>(zeros), '0');
  return e == text.size() || digits.size() <= kDigitsInDouble ? digits : std::string(text);
}

std::string replace_all(std::string_view text, std::string_view from, char to) {
  std::string result;
  for (std::size_t at = text.find(from); at != std::string_view::npos; at = text.find(from)) {
    result.append(text.substr(0, at)).push_back(to);
    text.remove_prefix(at + from.size());
  }
  return result.append(text);
}

std::string plain_shape(const std::string& shape) {
  const std::string joined = replace_all(replace_all(shape, "×", 'x'), "*", 'x');
  std::string plain;
  for (const std::string_view extent : split(joined, 'x')) plain += plain_number(trim(extent)) + "x";
  return plain.substr(0, plain.size() - 1);
}

Fields to_fields(std::span<const JsonMember> members) {
  Fields fields;
  for (const auto& [written_key, values, is_list] : members) {
    const std::string key = replace_all(lower_case(trim(written_key)), "-", '_');
    if (is_list && key != "shape") fail(ErrorCode::invalid_argument, "'{}' takes one value, not a list", written_key);
    if (values.empty() && !is_list) continue;
    std::string value;
    for (const std::string& item : values) value += item + "x";
    if (!values.empty()) value.pop_back();
    if (!fields.emplace(key, plain_spelling(key, value)).second) {
      fail(ErrorCode::invalid_argument, "'{}' is given twice", key);
    }
  }
  return fields;
}

WorkloadEntry to_entry(Fields fields, std::span<const Operation* const> operations) {
  WorkloadEntry entry;
  if (const auto calls = fields.extract("calls")) {
    entry.calls = to_integer(calls.mapped());
    if (entry.calls.value_or(-1) < 0) {
      fail(ErrorCode::invalid_argument, "'calls' must be a whole number from 0 to 2^63-1, not '{}'", calls.mapped());
    }
  }
  const auto op = fields.extract("op");
  entry.problem = (op ? find_operation(operations, op.mapped()) : *operations.front()).parse(fields);
  return entry;
}

void add_calls(WorkloadEntry& entry, std::optional<int64_t> more) {
  if (!more) return;
  const int64_t calls = entry.calls.value_or(0);
  entry.calls = calls + std::min(*more, std::numeric_limits<int64_t>::max() - calls);
}

std::vector<WorkloadEntry> read_entries(std::string_view text, std::span<const Operation* const> operations,
                                        std::set<std::string>* skipped) {
  if (text.size() > kMostWorkloadBytes) {
    fail(ErrorCode::invalid_argument, "it is longer than the limit of {} MiB", kMostWorkloadBytes >> 20);
  }
  std::vector<WorkloadEntry> entries;
  read_json_entries(to_utf8(text), [&](std::span<const JsonMember> members) {
    Fields fields = to_fields(members);
    if (const auto op = fields.find("op"); op == fields.end() || !is_own_kernel(op->second)) {
      entries.push_back(to_entry(std::move(fields), operations));
    } else if (skipped != nullptr) {
      skipped->insert(op->second);
    }
  });
  return without_repeats(entries);
}

/// Longer numbers go in quotes, since many programs read JSON's numbers into doubles.
Json json_value(const std::string& text) {
  const bool is_number = !text.empty() && text.size() <= kDigitsInDouble && (text == "0" || text.front() != '0') &&
                         text.find_first_not_of("0123456789") == std::string::npos;
  return is_number || text == "true" || text == "false" ? Json::parse(text) : Json(text);
}

}  // namespace

std::vector<WorkloadEntry> parse_workload(std::string_view text, std::span<const Operation* const> operations,
                                          std::set<std::string>* skipped) {
  try {
    return read_entries(text, operations, skipped);
  } catch (const Error& error) {
    fail(error.code(), "cannot read the workload: {}", error.what());
  }
}

std::vector<WorkloadEntry> load_workload(const std::string& path, std::span<const Operation* const> operations,
                                         std::set<std::string>* skipped) {
  try {
    return read_entries(read_bytes(path, kMostWorkloadBytes), operations, skipped);
  } catch (const Error& error) {
    fail(error.code(), "cannot read the workload '{}': {}", path, error.what());
  }
}

std::string plain_spelling(std::string_view key, std::string_view value) {
  constexpr std::string_view kNoBreakSpace = "\u00a0";
  const std::string text(trim(replace_all(lower_case(value), kNoBreakSpace, ' ')));
  return key == "shape" ? plain_shape(text) : plain_number(text);
}

std::vector<WorkloadEntry> without_repeats(std::span<const WorkloadEntry> entries) {
  std::map<Problem, std::size_t> places;
  std::vector<WorkloadEntry> unique;
  for (const auto& [problem, calls] : entries) {
    const auto [place, is_new] = places.emplace(problem, unique.size());
    if (is_new) unique.push_back({problem});
    add_calls(unique[place->second], calls);
  }
  return unique;
}

Json json_of(const WorkloadEntry& entry) {
  const Operation& operation = *entry.problem.operation;
  const Fields fields = fields_of(entry.problem);
  Json object{{"op", operation.name()}};
  const auto put = [&](std::string_view key) {
    if (const auto field = fields.find(key); field != fields.end()) object[field->first] = json_value(field->second);
  };
  put("dtype");
  std::ranges::for_each(operation.extent_names(), put);
  for (const auto& [key, value] : fields) put(key);
  if (entry.calls) object["calls"] = json_value(std::to_string(*entry.calls));
  return object;
}

std::string workload_json(const WorkloadEntry& entry) { return json_text(json_of(entry)); }

std::string workload_json(std::span<const WorkloadEntry> entries) {
  Json items;
  for (const WorkloadEntry& entry : entries) items.push_back(json_of(entry));
  return json_lines(items);
}

}  // namespace tuned::internal
