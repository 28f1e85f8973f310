// Between the caller's types and strides and the forms that the micro-kernels work in.
#pragma once

#include "matmul/cpu/micro_kernels.hpp"

namespace tuned::internal::matmul::host {

/// The extents of a view.
struct Box {
  int64_t batch;
  int64_t rows;
  int64_t cols;
};

/// Copies elements, and wraps an integer into the form's type.
using Convert = void (*)(const View& from, const View& to, const Box& box);
Convert converter(DType from, Form to);

/// Turns words, in place, into their remainders.
using Reduce = void (*)(kernels::u64* words, int64_t count, const kernels::Modulus& modulus);
Reduce reducer(bool with_sign);

/// Writes alpha sums + beta addend. It reads an element of the addend once, just before it writes that of C.
using Store = void (*)(const View& sums, const kernels::Output& output, const Box& box);
Store storer(Form from, DType to);

}  // namespace tuned::internal::matmul::host
