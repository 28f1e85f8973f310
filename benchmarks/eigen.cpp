// Eigen's product of dense row-major integers, as a peer for the CPU.
#include <Eigen/Core>
#include <cstdint>

namespace {

template <class T>
void multiply(const T* a, const T* b, T* c, int m, int n, int k) {
  using Matrix = Eigen::Matrix<T, Eigen::Dynamic, Eigen::Dynamic, Eigen::RowMajor>;
  Eigen::Map<Matrix>(c, m, n).noalias() = Eigen::Map<const Matrix>(a, m, k) * Eigen::Map<const Matrix>(b, k, n);
}

}  // namespace

extern "C" void multiply_4(const int32_t* a, const int32_t* b, int32_t* c, int m, int n, int k) {
  multiply(a, b, c, m, n, k);
}
extern "C" void multiply_8(const int64_t* a, const int64_t* b, int64_t* c, int m, int n, int k) {
  multiply(a, b, c, m, n, k);
}
