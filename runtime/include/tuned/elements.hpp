// The pointers of an element-wise call. The first input decides the type T, and the others need only map to it.
#pragma once

#include <cstddef>
#include <tuned/matrix.hpp>
#include <type_traits>

namespace tuned::detail {

/// `Void` is void or const void. With `kAnySign` an integer need only have the size of T.
template <class T, class Void, bool kAnySign = false>
struct Elements {
  using Self = Elements;

  Elements(std::nullptr_t) : data(nullptr) {}

  template <class Given>
  Elements(Given* given) : data(given) {
    static_assert(dtype_of<Given>() == dtype_of<T>() || (kAnySign && kIsInteger<Given> && sizeof(Given) == sizeof(T)),
                  "all arrays of an element-wise product have one type");
  }

  Void* data;
};

template <class T>
using In = typename Elements<T, const void>::Self;
template <class T>
using Out = typename Elements<T, void>::Self;
/// The halves of a full product, which only integers have.
template <class T>
using Low = std::enable_if_t<kIsInteger<T>, Elements<T, void, true>>;
template <class T>
using High = std::enable_if_t<kIsInteger<T>, Elements<T, void>>;

}  // namespace tuned::detail
