// Tells ThreadSanitizer that one thread's work comes before another's. It cannot see that for
// itself where an OpenMP runtime starts and joins a team through GOMP_parallel. In other builds it
// is empty.
#pragma once

#if defined(__SANITIZE_THREAD__)
#define GEMM8_HAS_THREAD_SANITIZER
#elif defined(__has_feature)
#if __has_feature(thread_sanitizer)
#define GEMM8_HAS_THREAD_SANITIZER
#endif
#endif

#ifdef GEMM8_HAS_THREAD_SANITIZER
#include <sanitizer/tsan_interface.h>
#endif

namespace gemm8::detail {

// All that a thread did before give() comes before what another does after a later take().
struct Handover {
#ifdef GEMM8_HAS_THREAD_SANITIZER
  void give() { __tsan_release(this); }
  void take() { __tsan_acquire(this); }
#else
  void give() {}
  void take() {}
#endif
};

}  // namespace gemm8::detail
