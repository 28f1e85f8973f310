#pragma once

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "cache/record.hpp"
#include "core/json.hpp"
#include "core/problem.hpp"
#include "output.hpp"
#include "standing.hpp"

namespace tuned::internal::tuner {

/// What every command says of a record.
class Summary {
 public:
  /// With a probe of the record's device among `probes`, it holds the winner against its limit.
  Summary(const cache::Record& record, std::span<const cache::Probe> probes);

  static std::vector<Table::Column> columns();
  [[nodiscard]] std::vector<std::string> cells() const;
  [[nodiscard]] JsonObject json() const;
  /// "matmul int32 1024x2048x512 b=col".
  [[nodiscard]] std::string problem_text() const;
  [[nodiscard]] const Standing& standing() const { return standing_; }

 private:
  const cache::Record* record_;
  std::optional<Problem> problem_;
  Standing standing_;
  std::optional<double> tera_ops_per_s_;
  const cache::Candidate* rival_ = nullptr;  ///< the fastest of the other strategies
  std::optional<double> gain_;
};

}  // namespace tuned::internal::tuner
