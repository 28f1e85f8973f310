#pragma once

namespace tuned::internal::cuda {

/// Held for every stay inside NVRTC, which survives neither an exit nor a fork in the middle of one.
class CompilerUse {
 public:
  /// Throws compile_error in a child that was forked during a stay, and device_error once the process is exiting.
  CompilerUse();
  CompilerUse(const CompilerUse&) = delete;
  CompilerUse& operator=(const CompilerUse&) = delete;
  ~CompilerUse();

  /// Makes exit() wait for every stay before it destroys the statics that NVRTC has built until now.
  static void guard_exit();
};

}  // namespace tuned::internal::cuda
