// The boundary between C callers and the library.
#pragma once

#include "src/base/error.hpp"
#include "src/base/float_mode.hpp"

namespace gemm8::detail {

// Turns the exception of `body` into a status. Enough for an entry that never touches a float.
template <class Body>
gemm8_status status_of(Body&& body) {
  try {
    body();
    return GEMM8_OK;
  } catch (...) {
    return current_status();
  }
}

// Wraps the body of every other C entry. The float mode covers all of it, since planning, and even
// a hash table, computes in floats and would raise the caller's flags or traps.
template <class Body>
gemm8_status guarded(Body&& body) {
  const DefaultFloatMode float_mode;
  return status_of(body);
}

}  // namespace gemm8::detail
