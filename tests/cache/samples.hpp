#pragma once

#include <doctest/doctest.h>
#include <sqlite3.h>

#include <string>
#include <vector>

#include "cache/database.hpp"
#include "support/files.hpp"

namespace tuned::cache {

inline constexpr auto kWritable = Database::Access::writable;
inline constexpr auto kReadOnly = Database::Access::read_only;

inline Record sample_record(std::int64_t m = 64, std::int64_t created_us = 1000) {
  return {.device = {"NVIDIA H200", "sm_90a", 132, 232448},
          .problem = {"matmul", "dtype=int32", {m, 2, 3, 1}, "int32", std::to_string(m) + "x2x3"},
          .candidates = {{"limbs{tile=128}", 12.5, "", "f1"},
                         {"native{tile=32}", 40.1, "dropped early", "f2"},
                         {"thin", std::nullopt, "it's \"wide\"; --", ""}},
          .fallback = "native{tile=16}",
          .complete = true,
          .created_us = created_us,
          .compiler = "13.0",
          .traits = {50 << 20, 1.98, 4814.3, 2},
          .cubins = {"one"}};
}

inline std::vector<Cubin> sample_cubins() { return {{"one", std::string("\0ELF\xff", 5)}, {"two", "other code"}}; }

/// A row of every table.
inline Contents sample_contents() {
  return {.records = {sample_record()},
          .cubins = sample_cubins(),
          .fallbacks = {{"sm_80", "matmul", "dtype=int32", {64, 2, 3, 1}, "two"}},
          .misses = {{sample_record().device, sample_record(7).problem, 300, "elsewhere"}},
          .probes = {{sample_record().device, 1000, {{"copy", "gb_per_s", 4100.5}}}}};
}

/// A connection such as a person at an SQL prompt has.
class Prompt {
 public:
  explicit Prompt(const std::string& path) { REQUIRE(sqlite3_open(path.c_str(), &handle_) == SQLITE_OK); }
  Prompt(const Prompt&) = delete;
  Prompt& operator=(const Prompt&) = delete;
  ~Prompt() { sqlite3_close(handle_); }

  /// Every value of every row, each followed by a bar.
  std::string run(const std::string& sql) {
    std::string text;
    const auto collect = [](void* to, int count, char** values, char**) {
      for (int index = 0; index < count; ++index) static_cast<std::string*>(to)->append(values[index]).push_back('|');
      return 0;
    };
    const int status = sqlite3_exec(handle_, sql.c_str(), collect, &text, nullptr);
    REQUIRE_MESSAGE(status == SQLITE_OK, std::string(sqlite3_errmsg(handle_)));
    return text;
  }

 private:
  sqlite3* handle_ = nullptr;
};

}  // namespace tuned::cache
