// The float mode of x86 is the register MXCSR. <cfenv> would also save the x87 unit, which takes
// longer than a small product.
#pragma once

#include <xmmintrin.h>

namespace gemm8::detail {

// Held by every entry and by every worker's task. Writing MXCSR is much slower than reading it.
class DefaultFloatMode {
 public:
  DefaultFloatMode() : saved_(_mm_getcsr()) {
    if ((saved_ & ~kStatusFlags) != kDefault) _mm_setcsr(kDefault);
  }
  ~DefaultFloatMode() {
    if (_mm_getcsr() != saved_) _mm_setcsr(saved_);
  }
  DefaultFloatMode(const DefaultFloatMode&) = delete;
  DefaultFloatMode& operator=(const DefaultFloatMode&) = delete;

 private:
  static constexpr unsigned kDefault = 0x1F80;
  static constexpr unsigned kStatusFlags = 0x3F;
  unsigned saved_;
};

}  // namespace gemm8::detail
