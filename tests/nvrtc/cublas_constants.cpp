// The library declares what it uses of cuBLASLt itself, so that it builds without it. Here that meets the real header.
#if __has_include(<cublasLt.h>) && __has_include(<crt/host_defines.h>)
#include <cublasLt.h>
#include <doctest/doctest.h>

#include "cuda/cublas_api.hpp"

namespace tuned::internal::cuda::lt {
namespace {

TEST_CASE("the declarations of cuBLASLt agree with its header") {
  const auto number = [](auto constant) { return static_cast<std::uint64_t>(constant); };
  CHECK(number(kSuccess) == number(CUBLAS_STATUS_SUCCESS));
  CHECK(number(kInvalidValue) == number(CUBLAS_STATUS_INVALID_VALUE));
  CHECK(number(kArchMismatch) == number(CUBLAS_STATUS_ARCH_MISMATCH));
  CHECK(number(kNotSupported) == number(CUBLAS_STATUS_NOT_SUPPORTED));
  CHECK(number(kF32) == number(CUDA_R_32F));
  CHECK(number(kF64) == number(CUDA_R_64F));
  CHECK(number(kF16) == number(CUDA_R_16F));
  CHECK(number(kI8) == number(CUDA_R_8I));
  CHECK(number(kI32) == number(CUDA_R_32I));
  CHECK(number(kBf16) == number(CUDA_R_16BF));
  CHECK(number(kComputeF32) == number(CUBLAS_COMPUTE_32F));
  CHECK(number(kComputeF32Pedantic) == number(CUBLAS_COMPUTE_32F_PEDANTIC));
  CHECK(number(kComputeF64) == number(CUBLAS_COMPUTE_64F));
  CHECK(number(kComputeF64Pedantic) == number(CUBLAS_COMPUTE_64F_PEDANTIC));
  CHECK(number(kComputeI32) == number(CUBLAS_COMPUTE_32I));
  CHECK(number(kComputeTf32) == number(CUBLAS_COMPUTE_32F_FAST_TF32));
  CHECK(number(kTransposeA) == number(CUBLASLT_MATMUL_DESC_TRANSA));
  CHECK(number(kTransposeB) == number(CUBLASLT_MATMUL_DESC_TRANSB));
  CHECK(number(kBatchCount) == number(CUBLASLT_MATRIX_LAYOUT_BATCH_COUNT));
  CHECK(number(kBatchStride) == number(CUBLASLT_MATRIX_LAYOUT_STRIDED_BATCH_OFFSET));
  CHECK(number(kMostWorkspaceBytes) == number(CUBLASLT_MATMUL_PREF_MAX_WORKSPACE_BYTES));
  CHECK(number(kReductionMask) == number(CUBLASLT_MATMUL_PREF_REDUCTION_SCHEME_MASK));
  CHECK(number(kAlignmentA) == number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_A_BYTES));
  CHECK(number(kAlignmentB) == number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_B_BYTES));
  CHECK(number(kAlignmentC) == number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_C_BYTES));
  CHECK(number(kAlignmentD) == number(CUBLASLT_MATMUL_PREF_MIN_ALIGNMENT_D_BYTES));
  CHECK(number(kNumericsMask) == number(CUBLASLT_MATMUL_PREF_IMPL_MASK));
  CHECK(number(kNumerics) == number(CUBLASLT_ALGO_CAP_NUMERICAL_IMPL_FLAGS));
  CHECK(number(kReduceInComputeType) == number(CUBLASLT_REDUCTION_SCHEME_COMPUTE_TYPE));
  CHECK(number(kReduceAnyhow) == number(CUBLASLT_REDUCTION_SCHEME_MASK));
  CHECK(number(kSumsF16) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_ACCUMULATOR_16F));
  CHECK(number(kSumsF32) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_ACCUMULATOR_32F));
  CHECK(number(kInputsF16) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16F));
  CHECK(number(kInputsBf16) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_16BF));
  CHECK(number(kInputsTf32) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_TF32));
  CHECK(number(kInputsI8) == number(CUBLASLT_NUMERICAL_IMPL_FLAGS_INPUT_8I));
  CHECK(sizeof(Algorithm) == sizeof(cublasLtMatmulAlgo_t));
  CHECK(sizeof(Suggestion) == sizeof(cublasLtMatmulHeuristicResult_t));
  CHECK(offsetof(Suggestion, workspace_bytes) == offsetof(cublasLtMatmulHeuristicResult_t, workspaceSize));
  CHECK(offsetof(Suggestion, state) == offsetof(cublasLtMatmulHeuristicResult_t, state));
}

}  // namespace
}  // namespace tuned::internal::cuda::lt
#endif
