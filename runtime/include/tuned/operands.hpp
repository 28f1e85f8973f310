#pragma once

#include <tuned/tuned.h>

#include <cstddef>
#include <cstdint>
#include <memory>
#include <tuned/error.hpp>
#include <tuned/matrix.hpp>
#include <tuned/stream.hpp>
#include <type_traits>

namespace tuned {

/// A constant operand, for either side of a product. It keeps each packed form from its first use.
/// It refers to the caller's data, which must stay alive, and unchanged but for what is then refreshed.
class Prepared {
 public:
  explicit Prepared(const tuned_matrix& matrix) {
    tuned_prepared* handle = nullptr;
    detail::check(tuned_prepare(&matrix, &handle));
    handle_.reset(handle);
  }

  /// Packs rows [first, first + count) of every batch again, on the stream.
  void refresh_rows(std::int64_t first, std::int64_t count, Stream stream = {}) {
    detail::check(tuned_prepared_refresh_rows(handle_.get(), first, count, stream.raw()));
  }
  void refresh_cols(std::int64_t first, std::int64_t count, Stream stream = {}) {
    detail::check(tuned_prepared_refresh_cols(handle_.get(), first, count, stream.raw()));
  }

  /// The memory that its packed forms hold.
  [[nodiscard]] std::size_t memory_bytes() const { return tuned_prepared_memory_bytes(raw()); }

  [[nodiscard]] tuned_prepared* raw() const { return handle_.get(); }

 private:
  struct Destroy {
    void operator()(tuned_prepared* handle) const { tuned_prepared_destroy(handle); }
  };
  std::unique_ptr<tuned_prepared, Destroy> handle_;
};

/// What a call reads: a view, or a prepared operand.
class Input {
 public:
  template <class T>
  Input(const Matrix<T>& matrix) : raw_(matrix.raw()) {}
  Input(const tuned_matrix& matrix) : raw_(matrix) {}
  Input(const Prepared& prepared) {
    if (prepared.raw() == nullptr) throw Error(ErrorCode::invalid_argument, "the prepared operand was moved from");
    raw_.struct_size = sizeof raw_;
    raw_.prepared = prepared.raw();
  }

  [[nodiscard]] const tuned_matrix& raw() const { return raw_; }

 private:
  tuned_matrix raw_{};
};

/// What a call writes.
class Output {
 public:
  template <class T>
  Output(const Matrix<T>& matrix) : raw_(matrix.raw()) {
    static_assert(!std::is_const_v<T>, "the output cannot be a view of const elements");
  }
  Output(const tuned_matrix& matrix) : raw_(matrix) {}

  [[nodiscard]] const tuned_matrix& raw() const { return raw_; }

 private:
  tuned_matrix raw_;
};

[[nodiscard]] inline Prepared prepare(const Input& matrix) { return Prepared(matrix.raw()); }

}  // namespace tuned
