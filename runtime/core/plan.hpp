#pragma once

#include <array>
#include <cstddef>
#include <cstring>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <variant>
#include <vector>

#include "base/numeric.hpp"
#include "core/kernel_source.hpp"
#include "core/vendor.hpp"

namespace tuned::internal {

/// How many operands of one call can be prepared.
inline constexpr std::size_t kPackedSlots = 2;
/// The alignment of a plan's workspace and packed operands.
inline constexpr int64_t kSlotAlignment = 256;

/// What a plan's slots are bound to, for one call.
struct Bindings {
  const void* arguments = nullptr;  ///< the operation's own struct of pointers, strides and scalars
  std::byte* workspace = nullptr;
  std::array<std::byte*, kPackedSlots> packed{};
  uint32_t* alarm = nullptr;  ///< if there is one, a word in host memory that any step can write; see Plan::warning

  template <class Arguments>
  [[nodiscard]] const Arguments& as() const {
    return *static_cast<const Arguments*>(arguments);
  }
};

/// One launch of a kernel.
struct Launch {
  int64_t blocks = 0;  ///< none skips the launch
  int threads = 0;
  int shared_bytes = 0;
  int cluster = 1;
  /// The kernel may start before the one ahead of it has ended, and calls wait_for_previous_kernel() itself.
  bool starts_early = false;
  /// Blocks that start early go wherever there is room, so that two may share a processor while another stays idle.
  /// This keeps them apart.
  bool one_per_processor = false;
  /// The y and z of the grid and of a block, whose x are `blocks` and `threads`.
  std::array<int, 2> blocks_yz{1, 1};
  std::array<int, 2> threads_yz{1, 1};
  /// For a user's kernel, in place of `arguments`: the address of each parameter's value; see also UserBuild::symbols.
  const void* const* parameters = nullptr;
  alignas(16) std::array<std::byte, 1024> arguments;

  template <class Arguments>
  void pass(const Arguments& values) {
    static_assert(std::is_trivially_copyable_v<Arguments> && sizeof values <= sizeof arguments);
    std::memcpy(arguments.data(), &values, sizeof values);
  }
};

/// Steps are on the hot path: they do not allocate, format or hash.
struct KernelStep {
  std::size_t kernel;  ///< an index into Plan::kernels
  std::function<void(const Bindings&, Launch&)> bind;
};
using HostStep = std::function<void(const Bindings&)>;
/// Poses a call to the vendor's library. False if it cannot express these pointers, strides or scalars.
using VendorStep = std::function<bool(const Bindings&, Gemm&)>;
using Step = std::variant<KernelStep, HostStep, VendorStep>;

/// How a prepared operand is packed into its slot, ahead of the plan's steps.
struct Packing {
  std::string format;  ///< plans that name one format, for one operand and modulus, share the packed bytes
  int64_t bytes = 0;
  std::vector<Step> steps;  ///< these use no workspace, and find nothing in the slot that other steps wrote
};

/// Gives a nested plan its own bindings, which live while it calls the second argument.
using Rebind = std::function<void(const Bindings&, const std::function<void(const Bindings&)>&)>;

/// How to solve one problem. It is made without a device, and never changes afterwards.
struct Plan {
  std::vector<KernelSource> kernels;
  std::vector<Step> steps;
  int64_t workspace_bytes = 0;
  std::array<std::optional<Packing>, kPackedSlots> packings;
  std::string
      terms;  ///< what decides its results beside its code, and can change while the strategy's revision does not
  std::string_view warning;  ///< a constant: what the user is told once a step has set Bindings::alarm

  [[nodiscard]] bool needs_vendor() const;
  /// The index of a kernel, which is added if it is new.
  std::size_t add_kernel(KernelSource source);
  /// Runs another plan after the steps so far, in the workspace from that offset on. Its packings are left out.
  void append(const Plan& child, const Rebind& rebind, int64_t workspace_offset = 0);
  /// Some of another plan's steps, as steps of this one.
  std::vector<Step> adopt(const Plan& child, const std::vector<Step>& child_steps, const Rebind& rebind);
};

}  // namespace tuned::internal
