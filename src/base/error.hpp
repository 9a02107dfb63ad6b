// Inside the library a failure is an exception; at the C boundary it becomes a status.
#pragma once

#include "gemm8/gemm8.h"
#include "src/base/float_mode.hpp"

namespace gemm8::detail {

// Sets this thread's message and throws.
[[noreturn, gnu::cold, gnu::format(printf, 2, 3)]] void fail(gemm8_status status,
                                                             const char* format, ...);

// The status for the exception in flight. Sets the message if fail() has not.
[[gnu::cold]] gemm8_status current_status();

// Takes back a failure that the caller will not hear of.
void restore_message(const char* earlier);

// Wraps the body of every C entry. The float mode covers all of it, since planning, and even a
// hash table, computes in floats and would raise the caller's flags or traps.
template <class Body>
gemm8_status guarded(Body&& body) {
  const DefaultFloatMode float_mode;
  try {
    body();
    return GEMM8_OK;
  } catch (...) {
    return current_status();
  }
}

}  // namespace gemm8::detail
