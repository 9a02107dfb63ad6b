// Results must not depend on the rounding mode, flush-to-zero or traps that a caller has set.
#pragma once

#include <xmmintrin.h>

namespace gemm8::detail {

// Held by every entry and by every worker's task. Leaves MXCSR as it was, status flags included.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    if ((saved_ & ~kStatusFlags) != kDefault) _mm_setcsr(kDefault);
  }
  ~DefaultFloatMode() { _mm_setcsr(saved_); }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kStatusFlags = 0x3F;
  unsigned saved_;
};

}  // namespace gemm8::detail
