#include "options.hpp"

#include <CLI/CLI.hpp>

#include "commands.hpp"
#include "core/text.hpp"
#include "core/workload.hpp"

namespace tuned::internal::tuner {
namespace {

constexpr const char* kExamples = R"(Examples:
  tuner --device 0                                      calibrate a built-in set of common problems
  tuner --device 0 --dtype int32 --shape 1024x2048x512
  tuner --device cpu --workload shapes.json --db app.db
  tuner probe --device 0                                measure arithmetic, memory and launches
  tuner explain --dtype int32 --shape 1024x2048x512

Exit status: 0 done, 1 failed, 2 wrong usage.)";

/// An empty value is usually a shell variable that was never set, and must not pass for the default.
CLI::Option* described(CLI::Option* option, const std::string& value_name) {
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
  described(app.add_option("--op", options.operation, "The operation; matmul by default"), "NAME");
  described(app.add_option("--workload", options.workloads, "A JSON file of problems, or - for stdin; repeats"), "FILE")
      ->allow_extra_args(false);
}

void add_command(CLI::App& app, Options& options, const std::string& name, void (*command)(const Options&),
                 const std::string& help) {
  CLI::App* subcommand = app.add_subcommand(name, help)->fallthrough();
  subcommand->callback([&options, command] { options.command = command; });
  subcommand->footer("It takes the options that tuner --help lists.");
}

/// A flag that the command would ignore is a mistake.
void refuse_flags(const CLI::App& app, std::initializer_list<const char*> flags) {
  for (const char* flag : flags) {
    if (app.count(flag) != 0) throw UsageError(std::string(flag) + " does not go with this command");
  }
}

}  // namespace

std::optional<Options> parse_options(int count, const char* const* arguments) {
  Options options;
  options.command = calibrate;

  CLI::App app("Finds and stores the fastest kernel for each problem, ahead of time.", "tuner");
  app.set_version_flag("--version", "tuner " TUNER_VERSION);
  app.footer(kExamples);
  described(app.add_option("--device", options.devices, "A GPU's number, all for every GPU, or cpu; repeats"), "DEVICE")
      ->allow_extra_args(false)
      ->delimiter(',');
  add_problem_flags(app, options);
  app.add_flag("--force", options.force, "Tune again what is stored already");
  app.add_flag("--exhaustive", options.exhaustive, "Try every plausible variant, however long that takes");
  described(app.add_option("--db", options.database, "The database; by default the library's, or TUNED_DB"), "PATH");
  app.add_flag("--json", options.json, "Print JSON instead of tables");

  app.require_subcommand(0, 1);
  add_command(app, options, "calibrate", calibrate, "Tune problems and store the winners; the default");
  add_command(app, options, "devices", devices, "Show the devices of this machine");
  add_command(app, options, "probe", probe, "Measure and store what a device can do: arithmetic, memory, launches");
  add_command(app, options, "list", list, "Show the stored winners");
  add_command(app, options, "explain", explain, "Show each stored candidate's time, or why it was rejected");

  try {
    app.parse(count, arguments);
  } catch (const CLI::Success& request) {
    app.exit(request);
    return std::nullopt;
  } catch (const CLI::ParseError& error) {
    throw UsageError(error.what());
  }
  if (options.command != calibrate) refuse_flags(app, {"--force", "--exhaustive"});
  if (options.command == devices || options.command == probe) {
    refuse_flags(app, {"--dtype", "--shape", "--layout", "--batch", "--modulus", "--op", "--workload"});
  }
  return options;
}

}  // namespace tuned::internal::tuner
