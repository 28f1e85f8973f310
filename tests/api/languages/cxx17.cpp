#include <tuned/tuned.hpp>

static_assert(__cplusplus == 201703L);

int square_in_cxx17(int value) {
  const tuned::Buffer<int> a(tuned::kCpu, std::vector<int>{value});
  tuned::Buffer<int> c(tuned::kCpu, 1);
  tuned::matmul(tuned::row_major(a.data(), 1, 1), tuned::prepare(tuned::col_major(a.data(), 1, 1)),
                tuned::row_major(c.data(), 1, 1));
  return c.download().front();
}

void* default_stream_with_per_thread_streams() { return tuned::MatmulOptions{}.raw().stream; }

static_assert(tuned::dtype_of<const __half>() == TUNED_FLOAT16 && tuned::dtype_of<tuned::Float16>() == TUNED_FLOAT16);
static_assert(tuned::dtype_of<__nv_bfloat16>() == TUNED_BFLOAT16);
static_assert(tuned::dtype_of<tuned::BFloat16>() == TUNED_BFLOAT16);
