#pragma once

#include <tuned/tuned.hpp>
#include <vector>

#include "support/trial.hpp"

namespace tuned::testing {

/// Runs trials on all cores, and returns how many failed. The first failures go to stderr at once, and so does the
/// trial that is running when the process gets a fatal signal. TUNED_TEST_CASE and TUNED_TEST_LONGEST select cases.
int run_trials(const Runtime& runtime, int device, const std::vector<Trial>& trials);

/// TUNED_TEST_SEED, or else 1.
uint64_t test_seed();

/// TUNED_TEST_SERIES, or else the usual number.
int test_series(int usual);

/// Ends the program with the status that CTest reports as skipped.
[[noreturn]] void skip_all_tests(const std::string& reason);

}  // namespace tuned::testing
