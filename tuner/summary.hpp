#pragma once

#include <optional>
#include <string>
#include <vector>

#include "cache/record.hpp"
#include "core/json.hpp"
#include "core/problem.hpp"
#include "output.hpp"

namespace tuned::internal::tuner {

/// What every command says of a record.
class Summary {
 public:
  explicit Summary(const cache::Record& record);

  static std::vector<Table::Column> columns();
  [[nodiscard]] std::vector<std::string> cells() const;
  [[nodiscard]] JsonObject json() const;
  /// "matmul int32 1024x2048x512 b=col".
  [[nodiscard]] std::string problem_text() const;

 private:
  const cache::Record* record_;
  std::optional<Problem> problem_;
  std::optional<double> tera_ops_per_s_;
  const cache::Candidate* rival_ = nullptr;  ///< the fastest of the other strategies
  std::optional<double> gain_;
};

}  // namespace tuned::internal::tuner
