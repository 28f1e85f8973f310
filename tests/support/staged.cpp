#include "support/staged.hpp"

#include "support/reference.hpp"

namespace tuned::testing {

Image Resident::download() const {
  Image image = *image_;
  image.bytes() = memory_.download();
  return image;
}

Staged::Staged(int device, const Case& given, Operands images)
    : call(given), before(std::move(images)), a(device, before.a), b(device, before.b), c(device, before.c) {
  if (before.addend) addend.emplace(device, *before.addend);
}

MatmulOptions Staged::options() const {
  MatmulOptions options = options_of(call);
  if (addend) options.addend = addend->view();
  return options;
}

std::string Staged::fault() const {
  if (const auto fault = find_fault(call, before, c.download())) return *fault;
  if (a.download().bytes() != before.a.bytes()) return "a was written";
  if (b.download().bytes() != before.b.bytes()) return "b was written";
  return addend && addend->download().bytes() != before.addend->bytes() ? "the addend was written" : "";
}

}  // namespace tuned::testing
