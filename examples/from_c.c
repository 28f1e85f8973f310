/* The C interface: Fibonacci numbers modulo a prime, by squaring a matrix on a GPU, or else on the CPU.
 *
 *     cc -std=c99 from_c.c $(pkg-config --cflags --libs tuned) */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <tuned/tuned.h>

static const uint64_t kPrime = UINT64_C(0xFFFFFFFF00000001);
enum { kSquarings = 20 };

static void check(tuned_status status) {
  if (status == TUNED_OK) return;
  fprintf(stderr, "error %d: %s\n", (int)status, tuned_last_error());
  exit(EXIT_FAILURE);
}

static uint64_t fibonacci_by_adding(uint64_t index) {
  uint64_t now = 0, next = 1;
  while (index-- > 0) {
    const uint64_t sum = now >= kPrime - next ? now - (kPrime - next) : now + next;
    now = next;
    next = sum;
  }
  return now;
}

int main(void) {
  const int32_t device = tuned_gpu_count() > 0 ? 0 : TUNED_CPU;
  uint64_t values[4] = {1, 1, 1, 0}; /* its nth power holds the nth Fibonacci number beside the diagonal */
  void* data = NULL;
  check(tuned_allocate(device, sizeof values, &data));
  check(tuned_upload(device, data, values, sizeof values));

  const tuned_matrix power = {.struct_size = sizeof power,
                              .dtype = TUNED_UINT64,
                              .data = data,
                              .rows = 2,
                              .cols = 2,
                              .row_stride = 2,
                              .col_stride = 1,
                              .batch = 1};
  const tuned_matmul_options options = {.struct_size = sizeof options, .modulus = kPrime};
  for (int i = 0; i < kSquarings; ++i) check(tuned_matmul(NULL, &power, &power, &power, &options));

  tuned_choice choice = {.struct_size = sizeof choice};
  check(tuned_matmul_explain(NULL, &power, &power, &power, &options, &choice));
  check(tuned_download(device, values, data, sizeof values));
  tuned_free(device, data);

  printf("F(2^%d) mod %#" PRIx64 " = %" PRIu64 "\n", kSquarings, kPrime, values[1]);
  printf("by %s on %s: %s\n", choice.variant, choice.device, choice.reason);
  return values[1] == fibonacci_by_adding(UINT64_C(1) << kSquarings) ? EXIT_SUCCESS : EXIT_FAILURE;
}
