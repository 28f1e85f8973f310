#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tuned::cache {

/// A model of GPU or CPU, never one card.
struct DeviceKey {
  std::string name;
  std::string architecture;
  int processors = 0;
  std::int64_t shared_bytes = 0;

  bool operator==(const DeviceKey&) const = default;
};

/// The first three fields identify a problem; the others show it to people.
struct ProblemKey {
  std::string operation;
  std::string kind;
  std::array<std::int64_t, 4> extents{};
  std::string dtype;
  std::string shape;

  bool operator==(const ProblemKey&) const = default;
};

/// A variant that a search met, or a strategy that declined.
struct Candidate {
  std::string variant;
  std::optional<double> time_us;  ///< nothing if it was rejected
  std::string note;               ///< why it was rejected, or dropped early
  std::string fingerprint;        ///< of the code that was measured

  bool operator==(const Candidate&) const = default;
};

/// The result of one search. It never changes once it is stored.
struct Record {
  DeviceKey device;
  ProblemKey problem;
  std::vector<Candidate> candidates;  ///< the winner, then the others by time, then the rejected
  std::string fallback;               ///< a variant that serves every size of the kind, without workspace
  bool complete = true;               ///< false if the budget cut the search short
  std::int64_t created_us = 0;        ///< since 1970
  std::string compiler;               ///< its version, for people

  [[nodiscard]] const Candidate& winner() const { return candidates.front(); }
  bool operator==(const Record&) const = default;
};

/// One figure of a device, such as the "latency_ns" of an "int32_add".
struct Reading {
  std::string subject;
  std::string metric;
  double value = 0;

  bool operator==(const Reading&) const = default;
};

/// What a device was measured to do. It never changes once it is stored.
struct Probe {
  DeviceKey device;
  std::int64_t created_us = 0;  ///< since 1970
  std::vector<Reading> readings;

  [[nodiscard]] std::optional<double> find(std::string_view subject, std::string_view metric) const {
    for (const Reading& reading : readings) {
      if (reading.subject == subject && reading.metric == metric) return reading.value;
    }
    return std::nullopt;
  }
  bool operator==(const Probe&) const = default;
};

/// Machine code, under a digest of all that went into it.
struct Cubin {
  std::string key;
  std::string image;
};

}  // namespace tuned::cache
