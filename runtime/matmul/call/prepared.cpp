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

void PackedForms::Form::pack(std::byte* into, Range rows, Range cols, Stream stream) const {
  Arguments part = arguments;
  part.pack_rows = rows;
  part.pack_cols = cols;
  Bindings bindings{.arguments = &part};
  bindings.packed.at(slot) = into;
  program->pack(slot, bindings, stream);
}

/// Packing over a copy leaves any bytes equal that packing never writes.
void PackedForms::Form::check_unchanged(Stream stream) const {
  Device& device = program->device();
  const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
  const int64_t bytes = packing().bytes;
  const Allocation fresh = allocate(device, bytes);
  device.copy(fresh.get(), memory.get(), bytes, stream);
  pack(fresh.get(), {}, {}, stream);

  constexpr int64_t kPieceBytes = int64_t{16} << 20;
  std::string before(static_cast<std::size_t>(std::min(bytes, kPieceBytes)), '\0');
  std::string now = before;
  for (int64_t at = 0; at < bytes; at += kPieceBytes) {
    device.download(before.data(), memory.get() + at, std::min(bytes - at, kPieceBytes), stream);
    device.download(now.data(), fresh.get() + at, std::min(bytes - at, kPieceBytes), stream);
    if (before != now) {
      fail(ErrorCode::broken_promise,
           "a prepared operand has changed since it was packed; refresh the changed rows or columns");
    }
  }
}

PackedForms::PackedForms(int64_t operand_bytes)
    : budget_bytes_(std::max(kBudgetFactor * operand_bytes, kLeastBudgetBytes)) {}

PackedForms::Form* PackedForms::find(const Program& program, std::size_t slot, const Arguments& arguments) {
  const auto found =
      std::ranges::find_if(forms_, [&](const Form& form) { return form.serves(program, slot, arguments); });
  return found == forms_.end() ? nullptr : &*found;
}

std::shared_ptr<std::byte> PackedForms::packed(const std::shared_ptr<const Program>& program, std::size_t slot,
                                               const Call& call) {
  std::shared_ptr<std::byte> memory;
  {
    const std::scoped_lock lock(mutex_);
    ++calls_;
    if (Form* form = find(*program, slot, arguments_of(call)); form != nullptr && form->current) {
      form->last_call = calls_;
      memory = form->memory;
    }
  }
  Device& device = program->device();
  if (device.is_capturing(call.stream)) {
    if (memory) device.keep_for_graph(call.stream, memory);
    return memory;
  }
  return memory && !call.checks ? memory : pack(program, slot, call);
}

std::shared_ptr<std::byte> PackedForms::pack(const std::shared_ptr<const Program>& program, std::size_t slot,
                                             const Call& call) {
  const std::scoped_lock packing_lock(packing_mutex_);
  Form* form = find(*program, slot, arguments_of(call));
  if (form != nullptr && form->current) {
    if (call.checks) form->check_unchanged(call.stream);
    return form->memory;
  }

  Device& device = program->device();
  const std::unique_ptr<SideStream> side_stream = device.open_side_stream();
  if (form == nullptr) {
    const int64_t bytes = program->plan().packings.at(slot)->bytes;
    Allocation memory = make_way_for(bytes) ? allocate_form(device, bytes, call.allocator) : nullptr;
    if (!memory) return nullptr;
    device.fill(memory.get(), std::byte{0}, bytes, call.stream);
    const std::scoped_lock lock(mutex_);
    form = &forms_.emplace_back(Form{program, slot, arguments_of(call), std::move(memory)});
  }
  // The call's stream may still be writing the operand. After the wait, any stream may use the form.
  form->pack(form->memory.get(), {}, {}, call.stream);
  device.synchronize(call.stream);

  const std::scoped_lock lock(mutex_);
  form->current = true;
  form->last_call = calls_;
  return form->memory;
}

bool PackedForms::make_way_for(int64_t bytes) {
  while (!forms_.empty() && memory_bytes() + bytes > budget_bytes_) {
    std::list<Form> dropped;  // freed after the lock, since that waits for the device
    const std::scoped_lock lock(mutex_);
    // A graph that shares a form must go on seeing the refreshes.
    const auto idle = std::ranges::find_if(forms_, [&](const Form& form) {
      return calls_ - form.last_call >= kIdleCalls && form.memory.use_count() == 1;
    });
    if (idle == forms_.end()) return false;
    dropped.splice(dropped.end(), forms_, idle);
  }
  return true;
}

Allocation PackedForms::allocate_form(Device& device, int64_t bytes, const tuned_allocator* allocator) {
  Allocation memory = try_allocate(device, bytes);
  if (!memory && !lacked_room_) {
    make_room(device, 2 * bytes, allocator);
    memory = try_allocate(device, bytes);
  }
  lacked_room_ = !memory;
  return memory;
}

void PackedForms::refresh(Device& device, Range rows, Range cols, Stream stream) {
  const std::scoped_lock packing_lock(packing_mutex_);
  for (Form& form : forms_) {
    if (form.program->device().id() == device.id()) {
      if (device.is_capturing(stream)) device.keep_for_graph(stream, form.memory);
      form.pack(form.memory.get(), rows, cols, stream);
    } else {
      const std::scoped_lock lock(mutex_);
      form.current = false;
    }
  }
}

bool PackedForms::has_form_on_gpu() const {
  const std::scoped_lock lock(mutex_);
  return std::ranges::any_of(forms_, [](const Form& form) { return form.program->device().info().is_gpu(); });
}

int64_t PackedForms::memory_bytes() const {
  const std::scoped_lock lock(mutex_);
  int64_t bytes = 0;
  for (const Form& form : forms_) bytes += form.packing().bytes;
  return bytes;
}

}  // namespace tuned::internal::matmul
