// What the examples share.
#pragma once

#include <cstdio>
#include <cstdlib>
#include <exception>
#include <random>
#include <stdexcept>
#include <tuned/tuned.hpp>
#include <vector>

/// Runs an example on GPU 0, or else on the CPU, and returns the program's exit status.
inline int run_example(void (*example)(int device)) {
  try {
    const bool has_gpu = tuned::gpu_count() > 0;
    if (has_gpu) {
      std::puts("Running on GPU 0.");
    } else {
      std::printf("Running on the CPU, since there is no usable GPU: %s\n", tuned_last_error());
    }
    example(has_gpu ? 0 : tuned::kCpu);
    return EXIT_SUCCESS;
  } catch (const std::exception& error) {
    std::fprintf(stderr, "error: %s\n", error.what());
    return EXIT_FAILURE;
  }
}

/// The same for an example that needs a GPU. Without one it exits with 77, which CTest reads as skipped.
inline int run_gpu_example(void (*example)(int gpu)) {
  if (tuned::gpu_count() > 0) return run_example(example);
  std::printf("Skipped, since this example needs a GPU: %s\n", tuned_last_error());
  return 77;
}

inline void show(const tuned::Choice& choice) {
  std::printf("%s runs %s in %.1f us: %s.\n", choice.device.c_str(), choice.variant.c_str(), choice.time_us.value_or(0),
              choice.reason.c_str());
}

/// Prints a claim if it holds, and otherwise ends the example.
inline void confirm(bool holds, const char* claim) {
  if (!holds) throw std::runtime_error(std::string("it is not true that ") + claim);
  std::printf("Checked: %s.\n", claim);
}

/// Values over the type's whole range.
template <class T>
std::vector<T> random_values(std::size_t count, unsigned seed) {
  std::mt19937_64 random(seed);
  std::vector<T> values(count);
  for (T& value : values) value = static_cast<T>(random());
  return values;
}
