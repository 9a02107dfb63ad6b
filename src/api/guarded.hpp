// The boundary between C callers and the library.
#pragma once

#include "src/base/error.hpp"
#include "src/base/float_mode.hpp"

namespace gemm8::detail {

// Wraps the body of every C entry, and turns its exception into a status. The float mode covers
// all of it, since planning, and even a hash table, computes in floats and would raise the caller's
// flags or traps.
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
