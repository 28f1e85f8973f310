// The hooks that the sanitizers' libraries look for.
#include "emulator/machine.hpp"

// NOLINTBEGIN(readability-identifier-naming)
#pragma GCC visibility push(default)
extern "C" {

/// An abort lets the runner name the case. Leaks are not sought, since a fiber that traps is abandoned.
const char* __asan_default_options() {
  return "abort_on_error=1:detect_leaks=0:detect_stack_use_after_return=0:malloc_context_size=2:print_legend=0";
}

/// The kernel goes on, and its launch fails. Each place in a kernel is reported once.
void __ubsan_on_report() { tuned::emulator::note_fault("undefined behaviour, as printed above"); }
}
#pragma GCC visibility pop
// NOLINTEND(readability-identifier-naming)
