#include "core/problem_text.hpp"

#include <algorithm>
#include <vector>

#include "base/error.hpp"
#include "base/text.hpp"
#include "core/operation.hpp"

namespace tuned::internal {
namespace {

void add_extents(Fields& fields, const Operation& operation, const Extents& extents) {
  std::size_t index = 0;
  for (const std::string_view name : operation.extent_names()) {
    fields[std::string(name)] = std::to_string(extents.at(index++));
  }
}

}  // namespace

std::string kind_text(const Problem& problem) {
  std::string text;
  for (const auto& [key, value] : problem.operation->describe(problem.kind)) {
    if (key.find_first_of(" =") != std::string::npos || value.find(' ') != std::string::npos) {
      fail(ErrorCode::internal_error, "the field '{}' = '{}' cannot be part of a kind", key, value);
    }
    append_item(text, fmt::format("{}={}", key, value), " ");
  }
  return text;
}

Problem parse_problem(const Operation& operation, std::string_view kind, const Extents& extents) {
  Fields fields;
  for (const std::string_view field : split(kind, ' ')) {
    const std::size_t sign = field.find('=');
    if (sign == std::string_view::npos || !fields.emplace(field.substr(0, sign), field.substr(sign + 1)).second) {
      fail(ErrorCode::invalid_argument, "'{}' is no kind of {}", kind, operation.name());
    }
  }
  add_extents(fields, operation, extents);
  return operation.parse(fields);
}

Fields fields_of(const Problem& problem) {
  Fields fields = problem.operation->describe(problem.kind);
  add_extents(fields, *problem.operation, problem.extents);
  return fields;
}

std::string to_string(const Problem& problem) {
  const Label label = problem.operation->label(problem);
  std::string text(problem.operation->name());
  for (const std::string& part : {label.dtype, label.shape, label.details}) {
    if (!part.empty()) append_item(text, part, " ");
  }
  return text;
}

const Operation& find_operation(std::span<const Operation* const> operations, std::string_view name) {
  const std::string wanted = lower_case(trim(name));
  std::string known;
  for (const Operation* operation : operations) {
    if (lower_case(operation->name()) == wanted) return *operation;
    append_item(known, operation->name());
  }
  fail(ErrorCode::invalid_argument, "unknown op '{}'; the operations are {}", name, known);
}

}  // namespace tuned::internal
