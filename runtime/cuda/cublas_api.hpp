// The part of cuBLASLt's binary interface that we use, the same in versions 12 and 13, so that no build needs its
// header.
#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>

namespace tuned::internal::cuda::lt {

// NOLINTBEGIN(performance-enum-size): these are C enums
enum Status : int { kSuccess = 0, kInvalidValue = 7, kArchMismatch = 8, kNotSupported = 15 };
enum DataType : int { kF32 = 0, kF64 = 1, kF16 = 2, kI8 = 3, kI32 = 10, kBf16 = 14 };
enum ComputeType : int {
  kComputeF32 = 68,
  kComputeF32Pedantic = 69,
  kComputeF64 = 70,
  kComputeF64Pedantic = 71,
  kComputeI32 = 72,
  kComputeTf32 = 77,
};

enum OperationAttribute : int { kTransposeA = 3, kTransposeB = 4 };  // int32, 1 for yes
enum LayoutAttribute : int { kBatchCount = 5, kBatchStride = 6 };    // int32 and int64
enum PreferenceAttribute : int {
  kMostWorkspaceBytes = 1,  // uint64
  kReductionMask = 3,       // uint32
  kAlignmentA = 5,          // uint32, like the next three
  kAlignmentB = 6,
  kAlignmentC = 7,
  kAlignmentD = 8,
  kNumericsMask = 12,  // uint64
};
enum Capability : int { kNumerics = 15 };  // uint64
// NOLINTEND(performance-enum-size)

/// How the parts of a split k are joined. Every scheme has a fixed order.
inline constexpr std::uint32_t kReduceInComputeType = 2;
inline constexpr std::uint32_t kReduceAnyhow = 7;

/// What an algorithm sums in, and what it turns its inputs into.
inline constexpr std::uint64_t kSumsF16 = 1 << 8;
inline constexpr std::uint64_t kSumsF32 = 2 << 8;
inline constexpr std::uint64_t kInputsF16 = 1 << 16;
inline constexpr std::uint64_t kInputsBf16 = 2 << 16;
inline constexpr std::uint64_t kInputsTf32 = 4 << 16;
inline constexpr std::uint64_t kInputsI8 = 0x20 << 16;

struct Algorithm {
  std::array<std::uint64_t, 8> data;
};

struct Suggestion {
  Algorithm algorithm;
  std::size_t workspace_bytes;
  Status state;
  float waves;
  std::array<int, 4> reserved;
};

/// A handle or a descriptor.
using Object = void*;

// clang-format off
#define TUNED_CUBLAS_FUNCTIONS(X)                                                                                      \
  X(version, cublasLtGetVersion, std::size_t())                                                                        \
  X(create, cublasLtCreate, Status(Object*))                                                                           \
  X(create_operation, cublasLtMatmulDescCreate, Status(Object*, ComputeType, DataType))                                \
  X(set_operation, cublasLtMatmulDescSetAttribute, Status(Object, OperationAttribute, const void*, std::size_t))       \
  X(destroy_operation, cublasLtMatmulDescDestroy, Status(Object))                                                      \
  X(create_layout, cublasLtMatrixLayoutCreate, Status(Object*, DataType, std::uint64_t, std::uint64_t, std::int64_t))  \
  X(set_layout, cublasLtMatrixLayoutSetAttribute, Status(Object, LayoutAttribute, const void*, std::size_t))           \
  X(destroy_layout, cublasLtMatrixLayoutDestroy, Status(Object))                                                       \
  X(create_preference, cublasLtMatmulPreferenceCreate, Status(Object*))                                                \
  X(set_preference, cublasLtMatmulPreferenceSetAttribute,                                                              \
    Status(Object, PreferenceAttribute, const void*, std::size_t))                                                     \
  X(destroy_preference, cublasLtMatmulPreferenceDestroy, Status(Object))                                               \
  X(suggest, cublasLtMatmulAlgoGetHeuristic,                                                                           \
    Status(Object, Object, Object, Object, Object, Object, Object, int, Suggestion*, int*))                            \
  X(capability, cublasLtMatmulAlgoCapGetAttribute,                                                                     \
    Status(const Algorithm*, Capability, void*, std::size_t, std::size_t*))                                            \
  X(matmul, cublasLtMatmul,                                                                                            \
    Status(Object, Object, const void*, const void*, Object, const void*, Object, const void*, const void*, Object,    \
           void*, Object, const Algorithm*, void*, std::size_t, void*))
// clang-format on

struct Api {
#define TUNED_DECLARE(member, symbol, ...) std::add_pointer_t<__VA_ARGS__> member = nullptr;
  TUNED_CUBLAS_FUNCTIONS(TUNED_DECLARE)
#undef TUNED_DECLARE
};

}  // namespace tuned::internal::cuda::lt
