// Every function of the driver and of NVRTC succeeds and does nothing, unless functions.cpp defines it.
#include "cuda/driver.hpp"
#include "cuda/nvrtc.hpp"

#define TUNED_SUCCEED(member, symbol)                                 \
  [[gnu::weak, gnu::visibility("default")]] int member() asm(symbol); \
  int member() { return 0; }
#define TUNED_DRIVER_DEFAULT(member, function, suffix, version) TUNED_SUCCEED(driver_##member, #function #suffix)
#define TUNED_NVRTC_DEFAULT(member, function) TUNED_SUCCEED(nvrtc_##member, #function)

namespace tuned::stand_in {

TUNED_DRIVER_FUNCTIONS(TUNED_DRIVER_DEFAULT)
TUNED_NVRTC_FUNCTIONS(TUNED_NVRTC_DEFAULT)

}  // namespace tuned::stand_in
