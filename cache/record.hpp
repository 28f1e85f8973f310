#pragma once

#include <array>
#include <compare>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

namespace tuned::cache {

using Extents = std::array<std::int64_t, 4>;

/// How far apart two problems of a kind are: the sum of the logarithms of the ratios of their extents.
double distance(const Extents& from, const Extents& to);

/// A model of GPU or CPU, never one card.
struct DeviceKey {
  std::string name;
  std::string architecture;
  int processors = 0;
  std::int64_t shared_bytes = 0;

  auto operator<=>(const DeviceKey&) const = default;
};

/// The rest of what a search knew of its device, so that its plans can be made again where the device is not at hand.
struct DeviceTraits {
  std::int64_t cache_bytes = 0;
  double clock_ghz = 1;
  double memory_gb_per_s = 1;
  int double_ratio = 2;

  bool operator==(const DeviceTraits&) const = default;
};

/// The first three fields identify a problem; the others show it to people.
struct ProblemKey {
  std::string operation;
  std::string kind;
  Extents extents{};
  std::string dtype;
  std::string shape;

  bool operator==(const ProblemKey&) const = default;
};

/// A variant that a search met, or a strategy that declined.
struct Candidate {
  std::string variant;
  std::optional<double> time_us;  ///< nothing if it was rejected
  std::string note;               ///< why it was rejected or dropped early, or how far its timing got
  std::string fingerprint;        ///< of the code that was measured

  bool operator==(const Candidate&) const = default;
};

/// The result of one search. It never changes once it is stored.
struct Record {
  DeviceKey device;
  ProblemKey problem;
  std::vector<Candidate> candidates;  ///< the winner, then the others by time, then the rejected
  std::string fallback;               ///< a variant that serves every size of the kind, without workspace
  bool complete = true;               ///< false if time or memory cut it short, or other work disturbed it
  std::int64_t created_us = 0;        ///< since 1970
  std::string compiler;               ///< its version, for people
  DeviceTraits traits{};
  std::vector<std::string> cubins{};  ///< the keys of the cubins that must stay with it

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

  bool operator==(const Cubin&) const = default;
};

/// A cubin of the variant that serves every size of a kind, on any device of an architecture. Nobody has timed it.
struct Fallback {
  std::string architecture;
  std::string operation;
  std::string kind;
  Extents extents{};  ///< of some problem of the kind, from which it can be planned again
  std::string cubin;

  auto operator<=>(const Fallback&) const = default;
};

/// Calls that ran without a record of their problem.
struct Miss {
  DeviceKey device;
  ProblemKey problem;
  std::int64_t calls = 0;
  std::string source{};  ///< the file that counted them, so that no merge counts them twice

  bool operator==(const Miss&) const = default;
};

/// The rows of a database, or some of them.
struct Contents {
  std::vector<Record> records{};  ///< those of one device and problem together, the current one first
  std::vector<Cubin> cubins{};
  std::vector<Fallback> fallbacks{};
  std::vector<Miss> misses{};
  std::vector<Probe> probes{};  ///< those of one device together, the current one first

  bool operator==(const Contents&) const = default;
};

/// What fails its checksum.
struct DamagedRow {
  std::string what;  ///< "record", "cubin" or "probe"
  std::string id;
};
using Damage = std::vector<DamagedRow>;

}  // namespace tuned::cache
