#include <tuned/tuned.h>

/* c = a a modulo `modulus`, for 2-by-2 matrices. */
tuned_status square_in_c99(const int32_t* a, int32_t* c, uint64_t modulus) {
  const tuned_matrix input = {sizeof input, TUNED_INT32, a, 2, 2, 2, 1, 1, 0, NULL};
  const tuned_matrix output = {sizeof output, TUNED_INT32, c, 2, 2, 2, 1, 1, 0, NULL};
  const tuned_matmul_options options = {.struct_size = sizeof options, .modulus = modulus};
  return tuned_matmul(NULL, &input, &input, &output, &options);
}
