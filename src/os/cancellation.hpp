// No call is a cancellation point. A cancelled thread unwinds, and glibc aborts the process if
// that meets a catch-all or a noexcept function, as it would here.
#pragma once

#include <pthread.h>

namespace gemm8::detail {

// Held around file I/O and callbacks, rather than by every entry, since a short call would feel it.
class NoCancellation {
 public:
  NoCancellation() { pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &saved_); }
  ~NoCancellation() { pthread_setcancelstate(saved_, &saved_); }
  NoCancellation(const NoCancellation&) = delete;
  NoCancellation& operator=(const NoCancellation&) = delete;

 private:
  int saved_ = PTHREAD_CANCEL_ENABLE;
};

}  // namespace gemm8::detail
