#pragma once

#include <tuned/tuned.h>

#include <cstddef>
#include <initializer_list>
#include <limits>
#include <memory>
#include <string>
#include <tuned/error.hpp>
#include <tuned/numbers.hpp>
#include <type_traits>
#include <vector>

namespace tuned {

/// An owning array on a GPU or, with kCpu, in host memory: for programs with no CUDA code of their own.
/// Copies follow the work on the default stream, and return when they are done.
template <class T>
class Buffer {
  static_assert(std::is_trivially_copyable_v<T>);

 public:
  /// The elements are not initialised.
  Buffer(int device, Natural count) : size_(count.as<std::size_t>("the size of a buffer")), data_(nullptr, {device}) {
    if (size_ > std::numeric_limits<std::size_t>::max() / sizeof(T)) {
      throw Error(ErrorCode::out_of_memory, "no device has room for " + std::to_string(size_) + " elements");
    }
    void* memory = nullptr;
    detail::check(tuned_allocate(device, size_ * sizeof(T), &memory));
    data_.reset(static_cast<T*>(memory));
  }

  Buffer(int device, const std::vector<T>& values) : Buffer(device, values.size()) { upload(values); }
  Buffer(int device, std::initializer_list<T> values) : Buffer(device, std::vector<T>(values)) {}

  [[nodiscard]] T* data() { return data_.get(); }
  [[nodiscard]] const T* data() const { return data_.get(); }
  [[nodiscard]] std::size_t size() const { return data_ ? size_ : 0; }
  [[nodiscard]] int device() const { return data_.get_deleter().device; }

  /// Overwrites the elements from `first` on.
  void upload(const std::vector<T>& values, std::size_t first = 0) {
    if (first > size() || values.size() > size() - first) {
      throw Error(ErrorCode::invalid_argument, std::to_string(values.size()) + " elements from index " +
                                                   std::to_string(first) + " do not fit a buffer of " +
                                                   std::to_string(size()));
    }
    detail::check(tuned_upload(device(), data() + first, values.data(), values.size() * sizeof(T)));
  }

  [[nodiscard]] std::vector<T> download() const {
    std::vector<T> values(size());
    detail::check(tuned_download(device(), values.data(), data(), size() * sizeof(T)));
    return values;
  }

 private:
  struct Free {
    int device;
    void operator()(T* memory) const { tuned_free(device, memory); }
  };

  std::size_t size_;
  std::unique_ptr<T, Free> data_;
};

}  // namespace tuned
