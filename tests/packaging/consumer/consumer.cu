// Compiled as plain C++17, and by nvcc.
#include <tuned/tuned.hpp>

#ifdef __CUDACC__
__global__ void count(int* values) { values[threadIdx.x] = static_cast<int>(threadIdx.x); }

void square_of_counts(int* a, int* c, cudaStream_t stream) {
  count<<<1, 256, 0, stream>>>(a);
  tuned::MatmulOptions options;
  options.stream = stream;
  tuned::matmul(tuned::row_major(a, 16, 16), tuned::row_major(a, 16, 16), tuned::row_major(c, 16, 16), options);
}
#endif

int main() {
  const unsigned long long a = (1ULL << 32) + 1;
  unsigned long long c = 0;
  tuned::matmul(tuned::row_major(&a, 1, 1), tuned::row_major(&a, 1, 1), tuned::row_major(&c, 1, 1));
  return c == (1ULL << 33) + 1 ? 0 : 1;
}
