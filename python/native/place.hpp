#pragma once

#include <nanobind/stl/pair.h>
#include <nanobind/stl/vector.h>

#include <exception>
#include <vector>

#include "calls.hpp"
#include "layout.hpp"

namespace pytuned {

/// A Place of _place.py: an array library and one of its devices.
class Place {
 public:
  explicit Place(nb::object place) : place_(std::move(place)) {}

  [[nodiscard]] Layout layout(const char* name, nb::handle array) const {
    return nb::cast<Layout>(place_.attr("layout")(name, array));
  }
  [[nodiscard]] nb::object empty(const Shape& shape, int32_t dtype) const { return place_.attr("empty")(shape, dtype); }
  [[nodiscard]] Address address(nb::handle created) const { return nb::cast<Address>(place_.attr("address")(created)); }
  void assign(nb::handle target, nb::handle source) const { place_.attr("assign")(target, source); }
  /// What owns the memory, and its address: 0 if there is no room.
  [[nodiscard]] std::pair<nb::object, Address> borrow(std::size_t bytes) const {
    return nb::cast<std::pair<nb::object, Address>>(place_.attr("borrow")(bytes));
  }

 private:
  nb::object place_;
};

/// Lends a place's memory to one call. It holds the loans until the work is queued; after that the libraries give
/// their memory only to later work on the same stream.
class Lender {
 public:
  explicit Lender(const Place& place) : place_(&place) {}
  Lender(const Lender&) = delete;
  Lender& operator=(const Lender&) = delete;

  [[nodiscard]] const tuned_allocator* allocator() const { return &allocator_; }

  /// Raises what could not be raised through the C interface, such as KeyboardInterrupt.
  void rethrow() const {
    if (error_) std::rethrow_exception(error_);
  }

 private:
  static void* borrow(void* context, std::size_t bytes, void* /*stream*/) noexcept {
    Lender& lender = *static_cast<Lender*>(context);
    if (lender.error_) return nullptr;
    const nb::gil_scoped_acquire held;
    try {
      return pointer(lender.loans_.emplace_back(lender.place_->borrow(bytes)).second);
    } catch (...) {
      lender.error_ = std::current_exception();
      return nullptr;
    }
  }

  const Place* place_;
  tuned_allocator allocator_{sizeof allocator_, this, borrow, nullptr};
  std::vector<std::pair<nb::object, Address>> loans_;
  std::exception_ptr error_;
};

}  // namespace pytuned
