#include "matmul/call/prepared.hpp"

#include <algorithm>

namespace tuned::internal::matmul {
namespace {

const Arguments& arguments_of(const Call& call) { return *static_cast<const Arguments*>(call.arguments); }

}  // namespace

bool PackedForms::Form::serves(const Program& user, std::size_t user_slot, const Arguments& user_arguments) const {
  if (user_slot != slot || user_arguments.output.modulus.value != arguments.output.modulus.value) return false;
  if (&user == program.get()) return true;
  const Packing& wanted = *user.plan().packings.at(slot);
  return user.device().id() == program->device().id() && wanted.bytes == packing().bytes &&
         wanted.format == packing().format;
}

void PackedForms::Form::pack(Range rows, Range cols, Stream stream) const {
  Arguments part = arguments;
  part.pack_rows = rows;
  part.pack_cols = cols;
  Bindings bindings{.arguments = &part};
  bindings.packed.at(slot) = memory.get();
  program->pack(slot, bindings, stream);
}

PackedForms::Form* PackedForms::find(const Program& program, std::size_t slot, const Arguments& arguments) {
  const auto found =
      std::ranges::find_if(forms_, [&](const Form& form) { return form.serves(program, slot, arguments); });
  return found == forms_.end() ? nullptr : &*found;
}

std::byte* PackedForms::packed(const std::shared_ptr<const Program>& program, std::size_t slot, const Call& call) {
  {
    const std::scoped_lock lock(mutex_);
    const Form* form = find(*program, slot, arguments_of(call));
    if (form != nullptr && form->current) return form->memory.get();
  }
  return program->device().is_capturing(call.stream) ? nullptr : pack(program, slot, call);
}

std::byte* PackedForms::pack(const std::shared_ptr<const Program>& program, std::size_t slot, const Call& call) {
  const std::scoped_lock packing_lock(packing_mutex_);
  Form* form = find(*program, slot, arguments_of(call));
  if (form != nullptr && form->current) return form->memory.get();

  Device& device = program->device();
  const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
  if (form == nullptr) {
    Allocation memory = try_allocate(device, program->plan().packings.at(slot)->bytes);
    if (!memory) return nullptr;
    const std::scoped_lock lock(mutex_);
    form = &forms_.emplace_back(Form{program, slot, arguments_of(call), std::move(memory)});
  }
  // The call's stream may still be writing the operand. After the wait, any stream may use the form.
  form->pack({}, {}, call.stream);
  device.synchronize(call.stream);
  const std::scoped_lock lock(mutex_);
  form->current = true;
  return form->memory.get();
}

void PackedForms::refresh(const Device& device, Range rows, Range cols, Stream stream) {
  const std::scoped_lock packing_lock(packing_mutex_);
  for (Form& form : forms_) {
    if (form.program->device().id() == device.id()) {
      form.pack(rows, cols, stream);
    } else {
      const std::scoped_lock lock(mutex_);
      form.current = false;
    }
  }
}

int64_t PackedForms::memory_bytes() const {
  const std::scoped_lock lock(mutex_);
  int64_t bytes = 0;
  for (const Form& form : forms_) bytes += form.packing().bytes;
  return bytes;
}

}  // namespace tuned::internal::matmul
