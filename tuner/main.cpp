#include <exception>
#include <tuned/error.hpp>

#include "options.hpp"
#include "show/output.hpp"
#include "worker/entry.hpp"

int main(int count, char** arguments) {
  namespace tuner = tuned::internal::tuner;
  constexpr int kFailed = 1;
  constexpr int kWrongUsage = 2;
  try {
    if (tuner::work_if_asked({arguments, arguments + count})) return 0;
    if (const auto options = tuner::parse_options(count, arguments)) options->command(*options);
    return 0;
  } catch (const tuner::UsageError& error) {
    tuner::report(error.what());
    tuner::report("see tuner --help");
    return kWrongUsage;
  } catch (const tuned::Error& error) {
    tuner::report(error.what());
    if (error.code() == tuned::ErrorCode::no_device) tuner::report("see tuner devices; --device cpu needs no GPU");
    return kFailed;
  } catch (const std::exception& error) {
    tuner::report(error.what());
    return kFailed;
  }
}
