// Runs the tuner binary as a user does, on the CPU, with every GPU hidden.
#pragma once

#include <doctest/doctest.h>
#include <sys/wait.h>

#include <nlohmann/json.hpp>

#include "support/files.hpp"

namespace tuned {

using doctest::Contains;
using Json = nlohmann::json;
using Texts = std::vector<std::string>;

struct Outcome {
  int status;
  std::string out;
  std::string err;
};

struct Shell {
  /// The arguments are shell text, and come after the redirections, so they may override them.
  [[nodiscard]] Outcome run(const std::string& arguments) const {
    const std::string command = "cd '" + home.path() +
                                "' && unset TUNED_DB TUNED_LOG XDG_CACHE_HOME && HOME=$PWD TUNED_LOCK_DIR='" +
                                logs.path() + "' " + environment + " CUDA_VISIBLE_DEVICES= '" TUNER_PATH "' >'" +
                                logs / "out" + "' 2>'" + logs / "err" + "' " + arguments;
    const int status = std::system(command.c_str());
    return {WEXITSTATUS(status), testing::read_file(logs / "out"), testing::read_file(logs / "err")};
  }

  [[nodiscard]] Json json(const std::string& arguments) const {
    const Outcome outcome = run(arguments + " --json");
    REQUIRE_MESSAGE(outcome.status == 0, outcome.err);
    return Json::parse(outcome.out);
  }

  /// The type and shape of each result.
  [[nodiscard]] Texts problems(const std::string& arguments) const {
    Texts found;
    for (const Json& row : json(arguments)) found.push_back(row.value("dtype", "") + " " + row.value("shape", ""));
    return found;
  }

  void check_fails(const std::string& arguments, int status, const char* cause) const {
    CAPTURE(arguments);
    const Outcome outcome = run(arguments);
    CAPTURE(outcome.err);
    CHECK(outcome.status == status);
    CHECK(outcome.err.c_str() == Contains(cause));
    CHECK(outcome.out.empty());
  }

  testing::TemporaryFolder home;
  testing::TemporaryFolder logs;
  std::string environment;
};

}  // namespace tuned
