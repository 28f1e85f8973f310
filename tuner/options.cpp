#include "options.hpp"

#include <CLI/CLI.hpp>
#include <cmath>

#include "base/path.hpp"
#include "base/text.hpp"
#include "commands/commands.hpp"
#include "workload/workload.hpp"

namespace tuned::internal::tuner {
namespace {

constexpr const char* kExamples = R"(Examples:
  tuner --device 0                                      calibrate a built-in set of common problems
  tuner --device 0 --dtype int32 --shape 1024x2048x512
  tuner --device cpu --workload shapes.json --db app.db
  tuner probe --device 0                                measure arithmetic, memory and launches
  tuner explain --dtype int32 --shape 1024x2048x512
  tuner --device all --misses --budget 600 --db app.db  tune what an application has recorded
  tuner export shipped.db --db app.db --arch sm_80
  tuner verify --db shipped.db --workload shapes.json

Exit status: 0 done, 1 failed, 2 wrong usage.)";

/// An empty value is usually a shell variable that was never set, and must not pass for the default.
CLI::Option* described(CLI::Option* option, const std::string& value_name) {
  if (value_name == "PATH") option->transform(with_home_folder);
  return option->type_name(value_name)->check([](const std::string& value) {
    return std::string(trim(value).empty() ? "the value is empty" : "");
  });
}

void add_problem_flags(CLI::App& app, Options& options) {
  const auto add_field = [&](const std::string& key, const std::string& value_name, const std::string& help) {
    const auto store = [&options, key](const std::string& value) { options.fields[key] = plain_spelling(key, value); };
    described(app.add_option_function<std::string>("--" + key, store, help), value_name);
  };
  described(app.add_option("--dtype", options.dtypes, "An element type, such as int32; repeats"), "TYPE")
      ->allow_extra_args(false)
      ->delimiter(',');
  described(app.add_option("--shape", options.shapes, "The sizes, such as 1024x2048x512; repeats"), "MxNxK")
      ->allow_extra_args(false);
  add_field("layout", "LAYOUT", "Row- or column-major, a letter each for A, B and C, such as rcr");
  add_field("batch", "COUNT", "The number of products in one call");
  add_field("modulus", "Q", "For products modulo Q");
  add_field("halves", "WHICH", "Of the full product: low, both, or with --op multiply high");
  described(
      app.add_option("--op", options.operation, "matmul or multiply; by default matmul is tuned, and all are shown"),
      "NAME");
  described(app.add_option("--workload", options.workloads, "A JSON file of problems, or - for stdin; repeats"), "FILE")
      ->allow_extra_args(false);
  app.add_flag("--misses", options.misses, "The problems that ran untuned, as the database has recorded them");
}

void add_positive(CLI::App& app, const std::string& flag, std::optional<double>& number, const std::string& value_name,
                  const std::string& help) {
  const auto store = [&number, flag](const std::string& text) {
    const double value = to_number<double>(text).value_or(0);
    if (!std::isfinite(value) || value <= 0) {
      throw UsageError(flag + " takes a number above 0, not '" + text + "'");
    }
    number = value;
  };
  described(app.add_option_function<std::string>(flag, store, help), value_name);
}

void add_calibration_flags(CLI::App& app, Options& options) {
  app.add_flag("--force", options.force, "Tune again what is stored already; let export replace other records");
  app.add_flag("--exhaustive", options.exhaustive, "Try every plausible variant, however long that takes");
  add_positive(app, "--budget", options.budget_s, "SECONDS", "Start no search that would end after this time");
  const auto store_shard = [&options](const std::string& text) { options.shard = parse_shard(text); };
  described(app.add_option_function<std::string>("--shard", store_shard,
                                                 "Tune share I (from 0) of N; auto takes both from Slurm or MPI"),
            "I/N|auto");
}

bool selects_problems(void (*command)(const Options&)) {
  return command != merge && command != prune && command != devices && command != probe;
}

CLI::App& add_command(CLI::App& app, Options& options, const std::string& name, void (*command)(const Options&),
                      const std::string& help) {
  CLI::App* subcommand = app.add_subcommand(name, help)->fallthrough();
  subcommand->callback([&options, command] { options.command = command; });
  subcommand->footer(fmt::format("It also takes --db and --json{}; see tuner --help.",
                                 selects_problems(command) ? ", and the options that select problems" : ""));
  return *subcommand;
}

void add_shipping_commands(CLI::App& app, Options& options) {
  const auto add_paths = [&](CLI::App& command, const std::string& name, const std::string& help) {
    return described(command.add_option(name, options.paths, help), "PATH")->required();
  };
  CLI::App& merging = add_command(app, options, "merge", merge, "Add the rows of other databases to this one");
  add_paths(merging, "IN", "The databases to read");

  CLI::App& exporting = add_command(app, options, "export", export_database, "Write a compact database to deploy");
  add_paths(exporting, "OUT", "The database to write")->expected(1)->allow_extra_args(false);
  described(exporting.add_option("--arch", options.architectures, "Add untimed fallbacks for, say, sm_80; repeats"),
            "ARCH")
      ->allow_extra_args(false)
      ->delimiter(',');

  CLI::App& verifying = add_command(app, options, "verify", verify, "Check integrity, staleness, coverage and results");
  add_positive(verifying, "--tolerance", options.tolerance, "FACTOR",
               "With --device, fail if a winner is this many times slower");

  add_command(app, options, "prune", prune, "Drop stale rows and unused cubins");
  CLI::App& reporting = add_command(app, options, "report", write_report, "Write a page of charts");
  add_paths(reporting, "OUT", "The HTML file to write")->expected(1)->allow_extra_args(false);
}

/// A flag that the command would ignore is a mistake.
void refuse_flags(const CLI::App& app, std::initializer_list<const char*> flags) {
  for (const char* flag : flags) {
    if (app.count(flag) != 0) throw UsageError(std::string(flag) + " does not go with this command");
  }
}

void refuse_unused_flags(const CLI::App& app, void (*command)(const Options&)) {
  if (command != calibrate && command != export_database) refuse_flags(app, {"--force"});
  if (command != calibrate) refuse_flags(app, {"--exhaustive", "--budget", "--shard"});
  if (command == merge || command == prune) refuse_flags(app, {"--device"});
  if (!selects_problems(command)) refuse_flags(app, {"--misses"});
  if (!selects_problems(command) || (command == list && app.count("--misses") != 0)) {
    refuse_flags(app, {"--dtype", "--shape", "--layout", "--batch", "--modulus", "--halves", "--op", "--workload"});
  }
}

}  // namespace

std::optional<Options> parse_options(int count, const char* const* arguments) {
  Options options;
  options.command = calibrate;

  CLI::App app("Finds and stores the fastest kernel for each problem, ahead of time.", "tuner");
  app.set_version_flag("--version", "tuner " TUNER_VERSION);
  app.footer(kExamples);
  described(app.add_option("--device", options.devices, "A GPU's number, all, cpu, or part of a stored name; repeats"),
            "DEVICE")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_problem_flags(app, options);
  add_calibration_flags(app, options);
  described(app.add_option("--db", options.database, "The database; by default the library's, or TUNED_DB"), "PATH");
  app.add_flag("--json", options.json, "Print JSON instead of tables");

  app.require_subcommand(0, 1);
  add_command(app, options, "calibrate", calibrate, "Tune problems and store the winners; the default");
  add_command(app, options, "devices", devices, "Show the devices of this machine");
  add_command(app, options, "probe", probe, "Measure and store what a device can do: arithmetic, memory, launches");
  add_command(app, options, "list", list, "Show the stored winners");
  add_command(app, options, "explain", explain, "Show each stored candidate's time, or why it was rejected");
  add_shipping_commands(app, options);

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  refuse_unused_flags(app, options.command);
  return options;
}

}  // namespace tuned::internal::tuner
