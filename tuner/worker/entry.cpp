#include "worker/entry.hpp"

#include "api/operations.hpp"
#include "select/catalog.hpp"

namespace tuned::internal::tuner {
namespace {

constexpr const char* kWorkerFlag = "--worker";
/// The program, the flag, the device and the database; the shipped databases follow.
constexpr std::ptrdiff_t kFixedWords = 4;

}  // namespace

Words work_command(const Target& target, const Settings& settings) {
  Words command{"/proc/self/exe", kWorkerFlag, target.flag(), settings.database};
  command.insert(command.end(), settings.shipped.begin(), settings.shipped.end());
  return command;
}

bool work_if_asked(const Words& command) {
  if (std::ssize(command) < kFixedWords || command[1] != kWorkerFlag) return false;
  const Target target = find_targets({&command[2], 1}).at(0);
  Options options;
  options.database = command[3];
  Settings settings = settings_for(options);
  settings.shipped.assign(command.begin() + kFixedWords, command.end());
  Dispatcher dispatcher(settings);
  serve(built_in_operations(), target.info, [&](const Problem& problem, const CalibrateOptions& given) {
    const OpenTarget open(target);
    return dispatcher.calibrate(open.device(), problem, given);
  });
  return true;
}

}  // namespace tuned::internal::tuner
