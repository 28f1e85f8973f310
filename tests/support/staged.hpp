#pragma once

#include <optional>
#include <string>
#include <tuned/tuned.hpp>

#include "support/operands.hpp"

namespace tuned::testing {

/// A copy of a Image in a device's memory.
class Resident {
 public:
  Resident(int device, const Image& image) : image_(&image), memory_(device, image.bytes()) {}

  [[nodiscard]] tuned_matrix view() const { return image_->view(memory_.data()); }
  void upload(const Image& image) { memory_.upload(image.bytes()); }
  [[nodiscard]] Image download() const;

 private:
  const Image* image_;
  Buffer<std::byte> memory_;
};

/// A case in a device's memory, for tests that make the calls themselves.
struct Staged {
  Staged(int device, const Case& given) : Staged(device, given, make_operands(given)) {}
  Staged(int device, const Case& given, Operands images);
  Staged(const Staged&) = delete;
  Staged& operator=(const Staged&) = delete;

  /// The case's own.
  [[nodiscard]] MatmulOptions options() const;
  void run(const Runtime& runtime) const { run(runtime, options()); }
  void run(const Runtime& runtime, const MatmulOptions& given) const {
    runtime.matmul(a.view(), b.view(), c.view(), given);
  }
  /// What is wrong with the memory after one call; empty if nothing is. Waits for the default stream only.
  [[nodiscard]] std::string fault() const;
  /// Puts C back as it was before the call.
  void reset() { c.upload(before.c); }

  Case call;
  Operands before;
  Resident a;
  Resident b;
  Resident c;
  std::optional<Resident> addend;
};

/// The code of the Error that an action throws, if it does.
template <class Action>
std::optional<ErrorCode> error_of(const Action& action) {
  try {
    action();
  } catch (const Error& error) {
    return error.code();
  }
  return std::nullopt;
}

}  // namespace tuned::testing
