// The float mode is a thread's rounding direction, flush-to-zero switches, traps and status flags.
// Results must not depend on the mode that a caller has set, and the caller must get it back.
#pragma once

#ifdef __x86_64__
#include "src/base/x86/float_mode.hpp"
#else
#include <cfenv>

namespace gemm8::detail {

// Held by every entry and by every worker's task.
class DefaultFloatMode {
 public:
  DefaultFloatMode() {
    std::fegetenv(&saved_);
    std::fesetenv(FE_DFL_ENV);
  }
  ~DefaultFloatMode() { std::fesetenv(&saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  std::fenv_t saved_{};
};

}  // namespace gemm8::detail
#endif
