#pragma once

#include <list>
#include <memory>

#include "base/mutex.hpp"
#include "core/call.hpp"
#include "core/memory.hpp"
#include "matmul/problem.hpp"

namespace tuned::internal::matmul {

/// The packed forms of a constant operand in one orientation. Thread-safe.
class PackedForms final : public PreparedOperand {
 public:
  std::byte* packed(const std::shared_ptr<const Program>& program, std::size_t slot, const Call& call) override;

  /// Queues the packing of a part again, for the forms on `device`. Those elsewhere are packed anew at their next use.
  void refresh(const Device& device, Range rows, Range cols, Stream stream);
  [[nodiscard]] int64_t memory_bytes() const;

 private:
  struct Form {
    std::shared_ptr<const Program> program;
    std::size_t slot;
    Arguments arguments;  ///< of the first use; packing reads only this operand and the modulus
    Allocation memory;
    bool current = false;

    [[nodiscard]] const Packing& packing() const { return *program->plan().packings.at(slot); }
    [[nodiscard]] bool serves(const Program& user, std::size_t user_slot, const Arguments& user_arguments) const;
    void pack(Range rows, Range cols, Stream stream) const;
  };

  /// The caller holds either mutex.
  Form* find(const Program& program, std::size_t slot, const Arguments& arguments);
  std::byte* pack(const std::shared_ptr<const Program>& program, std::size_t slot, const Call& call);

  // A change to `forms_` takes both, in this order. So a warm call, which takes the second, never waits for packing.
  Mutex packing_mutex_{Mutex::AtFork::abandon};
  mutable Mutex mutex_;
  std::list<Form> forms_;
};

}  // namespace tuned::internal::matmul
