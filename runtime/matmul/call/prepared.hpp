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
  /// The forms hold at most this many times the operand's bytes, or kLeastBudgetBytes, or one form, whichever is most.
  static constexpr int64_t kBudgetFactor = 8;
  static constexpr int64_t kLeastBudgetBytes = int64_t{16} << 20;
  /// A form makes way for another once so many calls have passed it by. Until then the other's calls pack for
  /// themselves.
  static constexpr int64_t kIdleCalls = 256;

  explicit PackedForms(int64_t operand_bytes);

  /// Throws broken_promise if the call checks, and the operand has changed without a refresh.
  std::shared_ptr<std::byte> packed(const std::shared_ptr<const Program>& program, std::size_t slot,
                                    const Call& call) override;

  /// Queues the packing of a part again, for the forms on `device`. Those elsewhere are packed anew at their next use.
  void refresh(Device& device, Range rows, Range cols, Stream stream);

  [[nodiscard]] int64_t memory_bytes() const;
  [[nodiscard]] bool has_form_on_gpu() const;

 private:
  struct Form {
    std::shared_ptr<const Program> program;
    std::size_t slot;
    Arguments arguments;                ///< of the first use; packing reads only this operand and the modulus
    std::shared_ptr<std::byte> memory;  ///< shared with the calls and graphs that use it
    bool current = false;
    int64_t last_call = 0;

    [[nodiscard]] const Packing& packing() const { return *program->plan().packings.at(slot); }
    [[nodiscard]] bool serves(const Program& user, std::size_t user_slot, const Arguments& user_arguments) const;
    void pack(std::byte* into, Range rows, Range cols, Stream stream) const;
    void check_unchanged(Stream stream) const;
  };

  /// The caller holds either mutex.
  Form* find(const Program& program, std::size_t slot, const Arguments& arguments);
  std::shared_ptr<std::byte> pack(const std::shared_ptr<const Program>& program, std::size_t slot, const Call& call);
  bool make_way_for(int64_t bytes);
  Allocation allocate_form(Device& device, int64_t bytes, const tuned_allocator* allocator);

  int64_t budget_bytes_;
  // A change to `forms_` takes both, in this order. So a warm call, which takes the second, never waits for packing.
  Mutex packing_mutex_{Mutex::AtFork::abandon};
  mutable Mutex mutex_;
  std::list<Form> forms_;
  int64_t calls_ = 0;
  bool lacked_room_ = false;  ///< the last time, though the caller's allocator was asked
};

}  // namespace tuned::internal::matmul
